package render

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"slices"

	"github.com/tutti-mpi/tutti/internal/report"
)

//go:embed page.html
var pageSource string

// These keep the page readable, and its size bounded, at any number of ranks.
const (
	maxBars    = 16
	maxColumns = 250
	maxRows    = 20
)

// part is a segment of a stacked bar.
type part struct {
	Name, Class   string
	Time, Percent float64
}

func parts(s report.Breakdown) []part {
	return []part{
		{Name: "computing", Class: "compute", Time: s.Compute}, {Name: "transfer", Class: "transfer", Time: s.Transfer},
		{Name: "waiting", Class: "wait", Time: s.Wait}, {Name: "MPI_Init and MPI_Finalize", Class: "setup", Time: s.Setup},
	}
}

// bar is the stacked bar that shows where one rank's time went.
type bar struct {
	Rank  int
	Host  string
	Parts []part
	Tick  string // the axis label, if the bar is drawn as a column
}

// Page returns one HTML file that needs no network and no script.
func Page(d *report.Analysis) ([]byte, error) {
	page, err := template.New("").Funcs(template.FuncMap{
		"duration": report.Duration[float64], "percent": report.Percent, "clip": func(text string) string { return report.Clip(text, 200) },
	}).Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var longest float64
	for _, s := range d.ByRank {
		longest = max(longest, s.Compute+s.Transfer+s.Wait+s.Setup)
	}
	barOf := func(rank int) bar {
		b := bar{Rank: rank, Host: report.Clip(host(d, rank), 40), Parts: parts(d.ByRank[rank])}
		for i := range b.Parts {
			b.Parts[i].Percent = 100 * report.Ratio(b.Parts[i].Time, longest)
		}
		return b
	}
	byCompute := func(a, b int) int { return cmp.Compare(d.ByRank[a].Compute, d.ByRank[b].Compute) }

	shown, each := d.Present, groupSize(len(d.Ranks), maxColumns)
	var bars, columns []bar
	if len(shown) > maxBars {
		order := slices.SortedStableFunc(slices.Values(shown), byCompute)
		slices.Reverse(order)
		shown = slices.Concat(order[:3], order[len(order)/2:][:1], order[len(order)-2:])
		all := make([]int, len(d.Ranks))
		for rank := range all {
			all[rank] = rank
		}
		for group := range slices.Chunk(all, each) {
			column := barOf(slices.MaxFunc(group, byCompute))
			column.Tick = tick(len(columns), each, len(all), 10)
			columns = append(columns, column)
		}
	}
	for _, rank := range shown {
		bars = append(bars, barOf(rank))
	}

	var text bytes.Buffer
	err = page.Execute(&text, map[string]any{
		"Job": d, "Started": started(d), "Findings": d.Findings(), "Healthy": report.NoFindings, "Key": parts(d.Total),
		"Bars": bars, "Columns": columns, "Each": each, "Longest": longest,
		"Maps": []*heatMap{waitMap(d), trafficMap(d)}, "Waits": waits(d).truncate(maxRows / 2), "Peak": peak(d),
		"Tables": []*table{sites(d).truncate(maxRows), regions(d).truncate(maxRows), algorithms(d).truncate(maxRows), ranks(d, shown).truncate(len(shown))},
	})
	return text.Bytes(), err
}

// truncate fills in Rows with the first rows.
func (t *table) truncate(limit int) *table {
	all := 0
	t.rows(func(cells ...string) {
		all++
		if all <= limit {
			t.Rows = append(t.Rows, cells)
		}
	})
	if all > limit {
		t.Note += " These are the first " + report.Count(limit) + " of " + report.Count(all) + " rows: tutti report prints them all."
	}
	return t
}

// peak returns a sentence on the rank that buffered the most unexpected data.
func peak(d *report.Analysis) string {
	if len(d.Present) == 0 {
		return ""
	}
	rank := slices.MaxFunc(d.Present, func(a, b int) int { return cmp.Compare(d.Ranks[a].UnexpectedPeak, d.Ranks[b].UnexpectedPeak) })
	if d.Ranks[rank].UnexpectedPeak <= 0 {
		return ""
	}
	return "Unexpected data peaked at " + report.Bytes(d.Ranks[rank].UnexpectedPeak) + ", on " + report.Cause(rank) + "."
}
