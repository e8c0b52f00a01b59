package show

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/report"
)

// Text returns the whole of a profile, the most telling parts first.
func Text(d *report.Digest) string {
	head := append([]string{d.Name(), d.Size() + ", started " + started(d)}, d.Notes()...)
	if len(d.Present) == 0 {
		return paragraphs(strings.Join(head, "\n"))
	}
	parts := []string{strings.Join(append(head, d.Shares()), "\n"), findings("Findings", d)}
	for _, t := range []*table{sites(d), waits(d), ranks(d, d.Present), regions(d), algorithms(d), traffic(d), callsByRank(d), regionsByRank(d)} {
		parts = append(parts, t.String())
	}
	return paragraphs(parts...)
}

func started(d *report.Digest) string { return d.Started.Format("2006-01-02 15:04 MST") }

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "\n\n") + "\n"
}

func findings(title string, d *report.Digest) string {
	lines := []string{title}
	for i, f := range d.Findings() {
		text := report.Wrap(f.String(), "    ")
		text[0] = fmt.Sprintf("%2d.%s", i+1, text[0][3:])
		lines = append(lines, text...)
	}
	if len(lines) == 1 {
		lines = append(lines, " "+report.NoFindings)
	}
	return strings.Join(lines, "\n")
}

// String is empty for a table without rows.
func (t *table) String() string {
	if len(t.Rows) == 0 {
		return ""
	}
	w := pretty.NewWriter()
	w.Style().Options, w.Style().Format.Header = pretty.OptionsNoBordersAndSeparators, text.FormatDefault
	w.SuppressTrailingSpaces()
	var header pretty.Row
	var configs []pretty.ColumnConfig
	for i, c := range t.Columns {
		if header = append(header, c.Name); c.Figure {
			configs = append(configs, pretty.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	w.SetColumnConfigs(configs)
	w.AppendHeader(header)
	for _, cells := range t.Rows {
		row := make(pretty.Row, len(cells))
		for i, cell := range cells {
			row[i] = cell
		}
		w.AppendRow(row)
	}
	return strings.Join(slices.Concat([]string{t.Title}, report.Wrap(t.Note, " "), []string{w.Render()}), "\n")
}

const trafficNote = "What collectives post in shared memory is for no rank in particular, and is left out."

// traffic gives one row to adjacent ranks that were sent the same, which keeps an all-to-all short.
func traffic(d *report.Digest) *table {
	t := newTable("Traffic", "Figures are for each receiver. "+trafficNote, "#from", "#to", "over", "#messages", "#bytes")
	for _, rank := range d.Present {
		sent := slices.SortedStableFunc(slices.Values(d.Ranks[rank].Sent), func(a, b profile.Traffic) int { return cmp.Compare(a.To, b.To) })
		for len(sent) > 0 {
			s, n := sent[0], 1
			for n < len(sent) && sent[n] == (profile.Traffic{To: s.To + n, Over: s.Over, Messages: s.Messages, Bytes: s.Bytes}) {
				n++
			}
			t.add(strconv.Itoa(rank), span(s.To, s.To+n), report.Text(s.Over), report.Count(s.Messages), report.Bytes(s.Bytes))
			sent = sent[n:]
		}
	}
	return t
}

// span names the ranks from first up to end.
func span(first, end int) string {
	if end == first+1 {
		return strconv.Itoa(first)
	}
	return fmt.Sprintf("%d-%d", first, end-1)
}

func callsByRank(d *report.Digest) *table {
	t := newTable("Calls by rank", "", "#rank", "call", "place", "#calls", "#bytes", "#time", "#of run", "waiting")
	for _, rank := range d.Present {
		r := &d.Ranks[rank]
		for _, c := range slices.SortedStableFunc(slices.Values(r.Calls), func(a, b profile.Calls) int { return cmp.Compare(b.Time, a.Time) }) {
			s := d.Sites[c.Site]
			t.add(strconv.Itoa(rank), report.Text(s.Call), report.Place(s), report.Count(c.Count), report.Bytes(c.Bytes),
				report.Duration(c.Time), report.Percent(float64(c.Time)/float64(r.Run)), "")
			for i, w := range slices.SortedStableFunc(slices.Values(c.Waits), func(a, b profile.Wait) int { return cmp.Compare(b.Time, a.Time) }) {
				if i > 0 {
					t.add(make([]string, len(t.Columns))...)
				}
				t.Rows[len(t.Rows)-1][len(t.Columns)-1] = fmt.Sprintf("%s %s, %s", report.Duration(w.Time), report.Text(string(w.Pattern)), report.Cause(w.Cause))
			}
		}
	}
	return t
}

func regionsByRank(d *report.Digest) *table {
	t := newTable("Regions by rank", "", "#rank", "region", "#entries", "#time", "#in MPI")
	for _, rank := range d.Present {
		for _, r := range d.Ranks[rank].Regions {
			t.add(strconv.Itoa(rank), report.Text(r.Name), report.Count(r.Count), report.Duration(r.Time), report.Duration(r.InMPI))
		}
	}
	return t
}
