// Gen generates the parts of the C binding that repeat package api's tables. Given a folder, it writes the standard
// ABI's sources there instead, as a step of the build.
package main

//go:generate go run .

import (
	"bytes"
	"embed"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

//go:embed *.tmpl
var templates embed.FS

// Each output, relative to abi, comes from the template of the same name.
var outputs = []string{
	"include/mpi.h",
	"front/entries.c",
	"internal/handle/constants.go",
	"internal/handle/functions.go",
	"internal/bind/stubs.go",
	"internal/direct/views.go",
	"../docs/coverage.md",
}

var standardOutputs = []string{"standard.h", "families.h", "standard.c"}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 {
		write(os.Args[1], standardOutputs)
		return
	}
	write("../..", outputs)
	write("", standardOutputs) // only to report now what cannot be converted
}

// write generates files, and keeps them unless the folder is "".
func write(folder string, outputs []string) {
	for _, output := range outputs {
		text, err := generate(output)
		if err == nil && folder != "" {
			err = os.WriteFile(filepath.Join(folder, output), text, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", output, err)
		}
	}
}

func generate(output string) ([]byte, error) {
	functions, err := api.Functions()
	if err != nil {
		return nil, err
	}
	constants, err := api.Constants()
	if err != nil {
		return nil, err
	}
	name := filepath.Base(output) + ".tmpl"
	t, err := template.New(name).Funcs(template.FuncMap{
		"prototype": prototype, "macro": macro, "entry": entry,
		"viewName": viewName, "viewField": viewField,
		"stub": stub, "camel": camel, "goType": goType, "fields": strings.Fields, "chapters": chapters,
	}).Funcs(standardFuncs).ParseFS(templates, "*.tmpl")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := t.Execute(&text, map[string]any{"Functions": functions, "Constants": constants}); err != nil {
		return nil, err
	}
	if filepath.Ext(output) == ".go" {
		return format.Source(text.Bytes())
	}
	return text.Bytes(), nil
}

// chapter is a row of the coverage page.
type chapter struct {
	Title string
	Names []string
}

// chapters lists the functions that are missing, or those that are not.
func chapters(functions []api.Function, missing bool) (all []chapter) {
	for _, f := range functions {
		if f.Is("missing") != missing || f.Is("private") {
			continue
		}
		if len(all) == 0 || all[len(all)-1].Title != f.Chapter {
			all = append(all, chapter{Title: f.Chapter})
		}
		last := &all[len(all)-1]
		last.Names = append(last.Names, f.Symbol())
	}
	return all
}

// camel turns Comm_rank and COMM_RANK into CommRank.
func camel(name string) string {
	var b strings.Builder
	for word := range strings.SplitSeq(name, "_") {
		b.WriteString(strings.ToUpper(word[:1]) + strings.ToLower(word[1:]))
	}
	return b.String()
}

// goType returns package datatype's name for a predefined datatype, or "" for an alias or any other constant.
func goType(c api.Constant) string {
	name := strings.TrimSuffix(strings.TrimPrefix(c.Name[len("MPI"):], "_"), "_T")
	switch {
	case c.Type != "MPI_Datatype", name == "DATATYPE_NULL", name == "LONG_LONG_INT", name == "C_COMPLEX":
		return ""
	case name == "LB", name == "UB":
		return name
	case name == "WCHAR":
		return "WChar"
	case name[0] == '2':
		return "Two" + camel(name[1:])
	}
	return camel(name)
}
