// Nocgo refers to the gate, and is built without cgo.
package main

import (
	"os"

	"github.com/tutti-mpi/tutti/internal/rt/ccall"
)

func main() {
	if len(os.Args) > 1 {
		ccall.Call(uintptr(len(os.Args)))
	}
}
