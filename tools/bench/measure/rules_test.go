package measure

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func row(op string, bytes int, us float64) Row {
	return Row{Op: op, Bytes: bytes, Figure: Figure{Micros: us}, Chosen: "ring"}
}

func (r Row) forced(name string, us float64) Row {
	r.Forced = append(r.Forced, Figure{Name: name, Micros: us})
	return r
}

func (r Row) byHand(name string, us float64) Row {
	r.ByHand = append(r.ByHand, Figure{Name: name, Micros: us})
	return r
}

func TestSuspects(t *testing.T) {
	for name, test := range map[string]struct {
		rows []Row
		want []string
	}{
		"rising":               {[]Row{row("scan", 1, 10), row("scan", 4, 20)}, nil},
		"a dip within bounds":  {[]Row{row("scan", 1, 114), row("scan", 4, 100)}, nil},
		"a cliff":              {[]Row{row("scan", 1, 116), row("scan", 4, 100)}, []string{"cliff {scan 1  } {scan 4  }"}},
		"a slope in steps":     {[]Row{row("scan", 1, 120), row("scan", 4, 110), row("scan", 16, 100)}, []string{"cliff {scan 1  } {scan 16  }"}},
		"unrelated operations": {[]Row{row("scan", 1, 50), row("alltoall", 1, 10), row("bcast", 4, 10)}, nil},
		"reduce":               {[]Row{row("reduce", 4, 12), row("allreduce", 4, 10)}, []string{"guideline {reduce 4  } {allreduce 4  }"}},
		"only at one size":     {[]Row{row("reduce", 4, 12), row("allreduce", 1, 10), row("allreduce", 4, 11)}, nil},
		"barrier":              {[]Row{row("barrier", 0, 12), row("allreduce", 1, 10), row("allreduce", 4, 11)}, []string{"guideline {barrier 0  } {allreduce 1  }"}},
		"gathers": {
			[]Row{row("gather", 4, 15), row("allgather", 4, 12), row("alltoall", 4, 10)},
			[]string{"guideline {gather 4  } {allgather 4  }", "guideline {allgather 4  } {alltoall 4  }"},
		},
		"by hand": {
			[]Row{row("bcast", 4, 12).byHand("send loop", 10).byHand("scatter+allgather", 11), row("allreduce", 4, 12).byHand("reduce+bcast", 9)},
			[]string{"guideline {bcast 4  } {bcast 4  send loop}", "guideline {allreduce 4  } {allreduce 4  reduce+bcast}"},
		},
		"a good enough choice": {[]Row{row("scan", 4, 109).forced("tree", 100)}, nil},
		"a poor choice":        {[]Row{row("scan", 4, 111).forced("flat", 101).forced("tree", 100)}, []string{"tuner {scan 4  } {scan 4 tree }"}},
		"behind itself":        {[]Row{row("scan", 4, 130).forced("ring", 100).forced("tree", 105)}, nil},
	} {
		var got []string
		for _, f := range suspects(test.rows) {
			got = append(got, fmt.Sprint(f.Rule, " ", f.Slow.Case, f.Fast.Case))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestConfirm(t *testing.T) {
	steady := slices.Repeat([]float64{10}, 8)
	for name, test := range map[string]struct {
		slow, fast []float64
		want       bool
	}{
		"always slower":       {slices.Repeat([]float64{12}, 8), steady, true},
		"one upset":           {[]float64{12, 12, 12, 9, 12, 12, 12, 12}, steady, true},
		"a drifting machine":  {[]float64{12, 12, 12, 24, 24, 24, 24, 12}, []float64{10, 10, 10, 20, 20, 20, 20, 10}, true},
		"no slower":           {steady, steady, false},
		"two spikes":          {[]float64{10, 90, 10, 10, 90, 10, 10, 10}, steady, false},
		"slower by chance":    {[]float64{20, 10, 20, 20, 10, 20, 10, 20}, steady, false},
		"a change in between": {[]float64{10, 10, 10, 20, 20, 20, 20, 20}, []float64{10, 10, 10, 10, 10, 20, 20, 20}, false},
	} {
		f, got := confirm(Finding{Rule: Cliff}, test.slow, test.fast)
		if got != test.want || f.Slow.Micros != median(test.slow) || f.Fast.Micros != median(test.fast) {
			t.Errorf("%s: confirm gives %v, with %+v", name, got, f)
		}
	}
}

func TestMedian(t *testing.T) {
	if odd, even := median([]float64{9, 1, 2}), median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("the medians are %v and %v", odd, even)
	}
}

func TestFarBehind(t *testing.T) {
	others := []*trial{{samples: []float64{1, 10, 10}}, {Case: Case{ByHand: "send loop"}, samples: []float64{1}}, {failed: true, samples: []float64{1}}}
	for us, want := range map[float64]bool{29: false, 31: true} {
		if got := (&trial{fastest: us / 1e6}).farBehind(others); got != want {
			t.Errorf("at %v µs against 10, farBehind is %v", us, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for want, c := range map[string]Config{"[1 4 16]": {Min: 1, Max: 16, Step: 4}, "[3 6 10]": {Min: 3, Max: 10, Step: 2}, "[8]": {Min: 8, Max: 8, Step: 2}} {
		if got := fmt.Sprint(c.sizes()); got != want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
