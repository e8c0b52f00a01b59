// Genfortran generates the Fortran binding from package api's tables, in the folder that its argument names: mpif.h,
// the source of the modules, and the C functions behind them.
package main

import (
	"embed"
	"log"
	"os"
	"strings"
	"text/template"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

//go:embed *.tmpl
var templates embed.FS

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: genfortran FOLDER")
	}
	g := api.Generator{Templates: templates, Funcs: template.FuncMap{"constants": constants, "routines": routines, "lower": strings.ToLower}}
	g.Write(os.Args[1], "mpif.h", "modules.f90", "routines.c")
}
