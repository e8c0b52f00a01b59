// Package render presents a measure.Report: as progress while it grows, as a table, and as a page of plots.
package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

func size(bytes int) string {
	return strings.Replace(humanize.IBytes(uint64(bytes)), ".0 ", " ", 1)
}

// number gives at least three significant digits, and no exponent.
func number(x float64) string {
	if x == 0 {
		return "-"
	}
	return fmt.Sprintf("%.*f", int(min(4, max(0, 2-math.Floor(math.Log10(x))))), x)
}

func name(c measure.Case) string {
	text := cmp.Or(c.ByHand, c.Op)
	if c.Bytes > 0 {
		text += " of " + size(c.Bytes)
	}
	if c.Forced != "" {
		text += " forced to " + c.Forced
	}
	return text
}

func summary(r *measure.Report) string {
	var hosts []string
	ranks := 0
	for _, h := range r.Hosts {
		hosts = append(hosts, fmt.Sprintf("%s (%d)", h.Name, h.Ranks))
		ranks += h.Ranks
	}
	return fmt.Sprintf("%d ranks on %s", ranks, strings.Join(hosts, ", "))
}

// heading names an operation, given one of its rows.
func heading(row measure.Row) string {
	if row.Peer != 0 {
		return fmt.Sprintf("%s, ranks 0 and %d", row.Op, row.Peer)
	}
	return row.Op
}

// Wrong describes a case of wrong data.
func Wrong(w measure.Wrong) string {
	text := fmt.Sprintf("wrong data on rank %d in %s", w.Rank, name(w.Case))
	if w.Chosen != "" {
		text += ", for which the tuner has chosen " + w.Chosen
	}
	return text
}

// verdict returns the lines that answer whether the job is healthy.
func verdict(r *measure.Report) (lines []string) {
	for _, w := range r.Wrong {
		lines = append(lines, Wrong(w))
	}
	for _, f := range r.Findings {
		slow := name(f.Slow.Case)
		if f.Chosen != "" {
			slow += " (" + f.Chosen + ")"
		}
		lines = append(lines, fmt.Sprintf("%s: %s takes %s µs, %.2f times the %s µs of %s",
			f.Rule, slow, number(f.Slow.Micros), f.Slow.Micros/f.Fast.Micros, number(f.Fast.Micros), name(f.Fast.Case)))
	}
	switch {
	case !r.Complete:
		lines = append(lines, "The job ended early, so these figures were not judged.")
	case len(r.Rows) > 0 && len(lines) == 0:
		lines = append(lines, "No findings, and all data was right.")
	}
	reported := map[string]bool{}
	for _, c := range r.Omitted {
		if !reported[c.Op] {
			reported[c.Op] = true
			lines = append(lines, "Too little memory for "+name(c)+" and above.")
		}
	}
	return lines
}

// flags returns the rules that a row breaks.
func flags(r *measure.Report, row measure.Row) string {
	var rules []string
	for _, f := range r.Findings {
		if f.Slow.Op == row.Op && f.Slow.Bytes == row.Bytes {
			rules = append(rules, "! "+string(f.Rule))
		}
	}
	return strings.Join(slices.Compact(rules), " ")
}

// names returns the distinct names of the forced algorithms and of the substitutes in rows.
func names(rows []measure.Row) (forced, byHand []string) {
	add := func(list []string, figures []measure.Figure) []string {
		for _, f := range figures {
			if !slices.Contains(list, f.Name) {
				list = append(list, f.Name)
			}
		}
		return list
	}
	for _, row := range rows {
		forced, byHand = add(forced, row.Forced), add(byHand, row.ByHand)
	}
	return forced, byHand
}

// find returns the named figure's time, or 0 if it was left out for delivering wrong data.
func find(figures []measure.Figure, name string) float64 {
	for _, f := range figures {
		if f.Name == name {
			return f.Micros
		}
	}
	return 0
}

// rate returns a row's bandwidth in MB/s.
func rate(row measure.Row) float64 { return float64(row.Bytes) / row.Micros }

func choice(row measure.Row) string {
	if row.Unsettled {
		return row.Chosen + " (unsettled)"
	}
	return row.Chosen
}

// JSON returns the report for programs to read.
func JSON(r *measure.Report) ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return append(text, '\n'), err
}
