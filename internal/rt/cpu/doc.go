// Package cpu holds the few instructions that Go cannot express, in a form that
// restricted Go may call.
package cpu

// Unnumbered is what Number returns on a machine that hides it.
const Unnumbered = 0xfff
