// Package cpu holds the few instructions that Go cannot express, in a form that
// the engine's dialect may call.
package cpu

// Unnumbered is what Number returns on a machine that hides it.
const Unnumbered = 0xfff
