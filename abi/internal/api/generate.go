package api

import (
	"bytes"
	"go/format"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

// Generator makes files from the tables. Each comes from the template with its name and ".tmpl", which gets the
// tables as .Functions and .Constants, the kinds of handle as .Handles, and .ABI.
type Generator struct {
	Templates fs.FS
	Funcs     template.FuncMap
	ABI       ABI
}

// Text returns the contents of a file.
func (g Generator) Text(output string) ([]byte, error) {
	functions, err := Functions()
	if err != nil {
		return nil, err
	}
	constants, err := Constants()
	if err != nil {
		return nil, err
	}
	t, err := template.New(filepath.Base(output)+".tmpl").Funcs(template.FuncMap{"fields": strings.Fields}).Funcs(g.Funcs).ParseFS(g.Templates, "*.tmpl")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := t.Execute(&text, map[string]any{"Functions": functions, "Constants": constants, "Handles": handles, "ABI": g.ABI}); err != nil {
		return nil, err
	}
	if filepath.Ext(output) == ".go" {
		return format.Source(text.Bytes())
	}
	return text.Bytes(), nil
}

// Write generates files, and keeps them unless the folder is "". A failure ends the program.
func (g Generator) Write(folder string, outputs ...string) {
	for _, output := range outputs {
		text, err := g.Text(output)
		if err == nil && folder != "" {
			err = os.WriteFile(filepath.Join(folder, output), text, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", output, err)
		}
	}
}
