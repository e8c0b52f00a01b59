package render

import (
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

// Table returns a table for each operation, and then the verdict.
func Table(r *measure.Report) string {
	parts := []string{summary(r)}
	for _, rows := range r.ByOperation() {
		t := table.NewWriter()
		t.Style().Options, t.Style().Format.Header = table.OptionsNoBordersAndSeparators, text.FormatDefault
		t.SuppressTrailingSpaces()
		header, body := cells(r, rows)
		var columns []table.ColumnConfig
		for i, title := range header {
			if title != choiceTitle && title != bestTitle && title != "" {
				columns = append(columns, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
			}
		}
		t.SetColumnConfigs(columns)
		t.AppendHeader(header)
		t.AppendRows(body)
		parts = append(parts, heading(rows[0])+"\n"+t.Render())
	}
	return strings.Join(append(parts, strings.Join(verdict(r), "\n")), "\n\n") + "\n"
}

const choiceTitle, bestTitle = "tuner's choice", "best forced"

// cells returns the table of one operation.
func cells(r *measure.Report, rows []measure.Row) (header table.Row, body []table.Row) {
	forced, byHand := names(rows)
	for _, row := range rows {
		var line table.Row
		header = nil
		add := func(title, cell string) { header, line = append(header, title), append(line, cell) }
		add("size", size(row.Bytes))
		add("µs", number(row.Micros))
		if row.Peer != 0 {
			add("MB/s", number(rate(row)))
		} else {
			add(choiceTitle, choice(row))
		}
		if len(forced) > 0 {
			best, _ := row.Best()
			add(bestTitle, best.Name)
			add("µs", number(best.Micros))
		}
		for _, name := range byHand {
			add(name+" µs", number(find(row.ByHand, name)))
		}
		add("", flags(r, row))
		body = append(body, line)
	}
	return header, body
}
