package render

import (
	"bytes"
	"cmp"
	"strconv"

	pprof "github.com/google/pprof/profile"

	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/report"
)

// PprofMemory returns an upper estimate of the bytes that Pprof needs.
func PprofMemory(d *report.Analysis) int64 {
	const perSample = 1500
	samples := len(d.Present) + 2*len(d.BySite)
	for _, rank := range d.Present {
		for _, c := range d.Ranks[rank].Calls {
			samples += 1 + len(c.Waits)
		}
	}
	return perSample * int64(samples)
}

// Pprof returns a profile whose stacks are a function, its call, and any wait in that. Times are sums over the ranks.
func Pprof(d *report.Analysis) ([]byte, error) {
	// A mapping that claims its symbols keeps pprof from looking for a binary.
	mapping := &pprof.Mapping{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
	out := &pprof.Profile{
		SampleType:        []*pprof.ValueType{{Type: "calls", Unit: "count"}, {Type: "bytes", Unit: "bytes"}, {Type: "time", Unit: "nanoseconds"}},
		DefaultSampleType: "time",
		TimeNanos:         d.Started.UnixNano(),
		DurationNanos:     d.Elapsed,
		Mapping:           []*pprof.Mapping{mapping},
		Comments:          []string{d.Name() + ": " + d.Size()},
	}
	known := map[profile.Site]*pprof.Location{}
	frame := func(function, file string, line int) *pprof.Location {
		key := profile.Site{Function: function, File: file, Line: line}
		if known[key] == nil {
			id := uint64(len(known) + 1)
			f := &pprof.Function{ID: id, Name: report.Text(function), Filename: report.Text(file)}
			known[key] = &pprof.Location{ID: id, Mapping: mapping, Line: []pprof.Line{{Function: f, Line: int64(line)}}}
			out.Function, out.Location = append(out.Function, f), append(out.Location, known[key])
		}
		return known[key]
	}
	hosts := make([][]string, len(d.Hosts))
	for i, h := range d.Hosts {
		hosts[i] = []string{report.Text(h.Name)}
	}
	for _, rank := range d.Present {
		add := func(calls, bytes, time int64, stack ...*pprof.Location) *pprof.Sample {
			s := &pprof.Sample{Location: stack, Value: []int64{calls, bytes, time}, Label: map[string][]string{"rank": {strconv.Itoa(rank)}, "host": hosts[d.Ranks[rank].Host]}}
			out.Sample = append(out.Sample, s)
			return s
		}
		add(0, 0, int64(d.ByRank[rank].Compute), frame("computing", "", 0))
		for _, c := range d.Ranks[rank].Calls {
			s := d.Sites[c.Site]
			call, caller := frame(s.Call, "", 0), frame(cmp.Or(s.Function, report.Place(s)), s.File, s.Line)
			time, wait := report.Times(c)
			add(c.Count, c.Bytes, int64(time-wait), call, caller)
			for _, w := range c.Waits {
				add(0, 0, w.Time, frame(string(w.Pattern), "", 0), call, caller).Label["cause"] = []string{report.Cause(w.Cause)}
			}
		}
	}
	var file bytes.Buffer
	err := out.Write(&file)
	return file.Bytes(), err
}
