package render

import (
	"bytes"
	_ "embed"
	"html/template"
	"strings"

	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

//go:embed page.html
var pageSource string

// section is one operation's part of the page.
type section struct {
	Heading string
	Rows    []measure.Row
	Curves  []curve
	Unit    string
	Plot    template.HTML
}

// Page returns one HTML file that needs no network and no script.
func Page(r *measure.Report) ([]byte, error) {
	page, err := template.New("").Funcs(template.FuncMap{
		"size": size, "number": number, "choice": choice, "flags": func(row measure.Row) string { return flags(r, row) },
	}).Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var sections []section
	for _, rows := range r.ByOperation() {
		s := section{Heading: heading(rows[0]), Rows: rows, Curves: curves(rows), Unit: "µs"}
		if strings.HasPrefix(rows[0].Op, "bandwidth") {
			s.Unit, s.Curves[0].Name = "MB/s", "a stream of messages"
			for i, row := range rows {
				s.Curves[0].Values[i] = rate(row)
			}
		}
		s.Plot, err = plotSVG(rows, s.Curves, s.Unit)
		if err != nil {
			return nil, err
		}
		sections = append(sections, s)
	}
	var text bytes.Buffer
	err = page.Execute(&text, map[string]any{"Report": r, "Summary": summary(r), "Verdict": verdict(r), "Sections": sections})
	return text.Bytes(), err
}
