// Command gen writes the man pages and the shells' completions into the folder that it is given.
// Each is a template here, filled from the tables of options and settings.
package main

import (
	"bytes"
	"embed"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/settings"
)

//go:embed *.tmpl
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"fields": strings.Fields,
	"join":   func(separator string, words []string) string { return strings.Join(words, separator) },
	"flags":  flags,
	"roff":   strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "^", `\(ha`).Replace,
	"zsh":    strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`).Replace,
}).ParseFS(files, "*.tmpl"))

// flags returns an option's names with their dashes.
func flags(o cli.Option) (list []string) {
	for _, name := range o.Names {
		list = append(list, cli.Dashed(name))
	}
	return list
}

func options(kinds ...cli.Kind) []cli.Option {
	return slices.DeleteFunc(cli.Options(), func(o cli.Option) bool { return !slices.Contains(kinds, o.Kind) })
}

func tables() map[string]any {
	byScope := map[string][]*settings.Setting{}
	var parameters []string
	for i := range settings.Table {
		s := &settings.Table[i]
		byScope[string(s.Scope)] = append(byScope[string(s.Scope)], s)
		parameters = append(parameters, s.Parameters()...)
	}
	return map[string]any{
		"Release": internal.Release, "Date": internal.ReleaseDate, "Settings": byScope, "Parameters": parameters,
		"Own": options(cli.Own), "Compatible": options(cli.Compatible),
		"Redundant": options(cli.Redundant), "Ignored": options(cli.Ignored), "Refused": options(cli.Refused),
		"Working": options(cli.Own, cli.Compatible, cli.Redundant),
	}
}

func main() {
	for _, name := range []string{"mpirun.1", "mpicc.1", "tutti.1", "tutti.conf.5", "completion.bash", "completion.zsh"} {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name+".tmpl", tables()); err != nil {
			log.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(os.Args[1], name), text.Bytes(), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
