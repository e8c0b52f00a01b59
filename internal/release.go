package internal

// Release is the version that users see. The Makefile reads this line, for the C libraries and the packages.
const Release = "0.1.0"
