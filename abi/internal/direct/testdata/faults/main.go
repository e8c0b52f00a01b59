// Faults links the functions of package planted.
package main

import "C"

import "github.com/tutti-mpi/tutti/abi/internal/direct/testdata/faults/planted"

func init() {
	for _, f := range planted.All {
		f(1)
	}
}

func main() {}
