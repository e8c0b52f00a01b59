package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tutti-mpi/tutti/internal/report"
)

const (
	maxCells         = 50 // along each side of a heat map
	maxLabelledCells = 6  // along each side, if every cell is to show its figure
	shades           = 5
	shadeStep        = 4 // each shade stands for this many times the one below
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

func groupSize(ranks, maxGroups int) int { return max(1, (ranks+maxGroups-1)/maxGroups) }

// tick labels a group on an axis with its first rank, if it is one of a few at round intervals.
func tick(group, each, ranks, limit int) string {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{scale, 2 * scale, 5 * scale} {
			if step*each*limit >= ranks {
				if group%step != 0 {
					return ""
				}
				return strconv.Itoa(group * each)
			}
		}
	}
}

// fill computes the cells. figures reports one rank's figure for each other rank, and format prints a sum.
// tip is the format string of a cell's tooltip, and gets the two groups and the sum.
func (m *heatMap) fill(d *report.Analysis, tip string, format func(float64) string, figures func(rank int, add func(other int, figure int64))) *heatMap {
	n := len(d.Ranks)
	m.Each = groupSize(n, maxCells)
	sums := make([][]float64, (n+m.Each-1)/m.Each)
	for i := range sums {
		sums[i] = make([]float64, len(sums))
		m.Ticks = append(m.Ticks, tick(i, m.Each, n, 10))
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
			cells[j] = cell{Shade: max(1, shades-int(math.Log(top/sum)/math.Log(shadeStep))), Tip: fmt.Sprintf(tip, name(i), name(j), format(sum))}
			if len(row) <= maxLabelledCells {
				cells[j].Text = format(sum)
			}
		}
		m.Rows = append(m.Rows, cells)
	}
	for shade := 1; shade <= shades; shade++ {
		m.Key = append(m.Key, cell{Shade: shade, Text: format(top / math.Pow(shadeStep, float64(shades-shade)))})
	}
	return m
}

func trafficMap(d *report.Analysis) *heatMap {
	m := &heatMap{Title: "Traffic", Note: trafficNote, Down: "sender", Across: "receiver"}
	return m.fill(d, "%s sent to %s: %s", report.Bytes[float64], func(rank int, add func(int, int64)) {
		for _, t := range d.Ranks[rank].Sent {
			add(t.To, t.Bytes)
		}
	})
}

func waitMap(d *report.Analysis) *heatMap {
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
