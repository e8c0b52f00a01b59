package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tutti-mpi/tutti/internal/report"
)

const (
	mostCells    = 50 // on a side
	mostLabelled = 6  // the same, if each is to show its figure
	shades       = 5
	shadeStep    = 4 // each shade stands for this many times the one below
)

// heatMap is a figure for each pair of ranks, or of groups of adjacent ranks.
type heatMap struct {
	Title, Note, Down, Across string
	Each                      int // ranks in a group
	Ticks                     []string
	Rows                      [][]cell // none if every figure is zero
	Key                       []cell
}

type cell struct {
	Shade     int // 0 is none
	Text, Tip string
}

func groupSize(ranks, mostGroups int) int { return max(1, (ranks+mostGroups-1)/mostGroups) }

// tick labels a group on an axis with its first rank, if it is one of a few at round intervals.
func tick(group, each, ranks, most int) string {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{scale, 2 * scale, 5 * scale} {
			if step*each*most >= ranks {
				if group%step != 0 {
					return ""
				}
				return strconv.Itoa(group * each)
			}
		}
	}
}

// fill takes each rank's figures from a function. A cell's tip is a format for the two groups and the figure.
func (m *heatMap) fill(d *report.Digest, tip string, word func(float64) string, figures func(rank int, add func(other int, figure int64))) *heatMap {
	n := len(d.Ranks)
	m.Each = groupSize(n, mostCells)
	sums := make([][]float64, (n+m.Each-1)/m.Each)
	for i := range sums {
		sums[i], m.Ticks = make([]float64, len(sums)), append(m.Ticks, tick(i, m.Each, n, 10))
	}
	var top float64
	for _, rank := range d.Present {
		row := sums[rank/m.Each]
		figures(rank, func(other int, figure int64) { row[other/m.Each] += float64(max(0, figure)) })
		top = max(top, slices.Max(row))
	}
	if top == 0 {
		return m
	}
	name := func(group int) string { return span(group*m.Each, min(n, (group+1)*m.Each)) }
	for i, row := range sums {
		cells := make([]cell, len(row))
		for j, sum := range row {
			if sum == 0 {
				continue
			}
			cells[j] = cell{Shade: max(1, shades-int(math.Log(top/sum)/math.Log(shadeStep))), Tip: fmt.Sprintf(tip, name(i), name(j), word(sum))}
			if len(row) <= mostLabelled {
				cells[j].Text = word(sum)
			}
		}
		m.Rows = append(m.Rows, cells)
	}
	for shade := 1; shade <= shades; shade++ {
		m.Key = append(m.Key, cell{Shade: shade, Text: word(top / math.Pow(shadeStep, float64(shades-shade)))})
	}
	return m
}

func trafficMap(d *report.Digest) *heatMap {
	m := &heatMap{Title: "Traffic", Note: trafficNote, Down: "sender", Across: "receiver"}
	return m.fill(d, "%s sent to %s: %s", report.Bytes[float64], func(rank int, add func(int, int64)) {
		for _, t := range d.Ranks[rank].Sent {
			add(t.To, t.Bytes)
		}
	})
}

func waitMap(d *report.Digest) *heatMap {
	m := &heatMap{Title: "Who waited for whom", Note: "A strong column is a rank that keeps many waiting. Waits for several ranks are left out.", Down: "waiter", Across: "cause"}
	return m.fill(d, "%s waited for %s: %s", report.Duration[float64], func(rank int, add func(int, int64)) {
		for _, c := range d.Ranks[rank].Calls {
			for _, w := range c.Waits {
				if w.Cause >= 0 {
					add(w.Cause, w.Time)
				}
			}
		}
	})
}
