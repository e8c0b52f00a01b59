// Command printversion prints internal.Version, for the Makefile to pass to the linker.
package main

import (
	"fmt"

	"github.com/tutti-mpi/tutti/internal"
)

func main() { fmt.Println(internal.Version()) }
