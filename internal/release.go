package internal

// Release is the version that users see. The Makefile reads this line, for the C libraries and the packages.
const Release = "0.1.0"

// ReleaseDate is for the man pages.
const ReleaseDate = "2027-01-01"
