// Genfortran generates the Fortran binding from package api's tables, in the folder that its argument names: mpif.h,
// the source of the modules, and the C functions behind them.
package main

import (
	"bytes"
	"embed"
	"log"
	"os"
	"path/filepath"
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
	for _, name := range []string{"mpif.h", "modules.f90", "routines.c"} {
		if err := generate(os.Args[1], name); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func generate(folder, name string) error {
	functions, err := api.Functions()
	if err != nil {
		return err
	}
	all, err := api.Constants()
	if err != nil {
		return err
	}
	t, err := template.New("").Funcs(template.FuncMap{"fields": strings.Fields}).ParseFS(templates, "*.tmpl")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	data := map[string]any{"Constants": constants(all), "Routines": routines(functions, false), "Routines08": routines(functions, true)}
	if err := t.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, name), text.Bytes(), 0o644)
}
