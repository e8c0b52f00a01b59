package main

import (
	"testing"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

// Programs that are already built name these symbols.
func TestSymbols(t *testing.T) {
	functions, err := api.Functions()
	if err != nil {
		t.Fatal(err)
	}
	defined := map[string]int{}
	for _, r := range append(routines(functions, false), routines(functions, true)...) {
		for _, name := range r.Names() {
			defined[name]++
		}
	}
	for _, name := range []string{
		"mpi_send_", "mpi_send__", "MPI_SEND", "pmpi_send_", "mpi_alloc_mem_cptr_", // mpif.h and use mpi
		"mpi_barrier_f08_", "mpi_send_f08ts_", "mpi_send_c_f08ts_", "MPI_Isend_f08ts", "MPI_Put_f08ts", "PMPI_Put_f08ts",
	} {
		if defined[name] != 1 {
			t.Errorf("%s is defined %d times", name, defined[name])
		}
	}
}
