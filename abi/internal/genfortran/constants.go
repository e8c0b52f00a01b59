package main

import (
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

// constant is an integer parameter. In mpi_f08 a handle has a type of its own.
type constant struct {
	Name, Handle string
	Value        int32
}

func constants(all []api.Constant) []constant {
	list := []constant{
		{Name: "MPI_VERSION", Value: 5}, {Name: "MPI_SUBVERSION", Value: 0},
		{Name: "MPI_INTEGER_KIND", Value: 4}, {Name: "MPI_ADDRESS_KIND", Value: 8},
		{Name: "MPI_COUNT_KIND", Value: 8}, {Name: "MPI_OFFSET_KIND", Value: 8},
	}
	keys := false
	for _, c := range all {
		if c.Title != "" {
			keys = c.Title == "Attribute keys"
		}
		value, err := strconv.ParseInt(c.MPICH, 0, 64)
		if err != nil || strings.Contains(c.Type, "*") || c.Type == "MPI_Offset" || strings.HasPrefix(c.Name, "MPI_T_") {
			continue
		}
		field, ofStatus := strings.CutPrefix(c.Name, "MPI_F_")
		switch {
		case ofStatus:
			c.Name = "MPI_" + field
			if field != "STATUS_SIZE" {
				value++
			}
		case strings.HasPrefix(c.Name, "MPI_MAX_"): // Fortran's strings have no terminator
			value--
		case keys && c.Name != "MPI_KEYVAL_INVALID":
			value++
		}
		list = append(list, constant{Name: c.Name, Handle: strings.TrimPrefix(c.Type, "int"), Value: int32(value)})
	}
	return list
}
