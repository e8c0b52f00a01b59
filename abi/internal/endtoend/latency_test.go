package endtoend

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkLatency runs an 8-byte ping-pong four ways in turn, and reports the ratios of their medians.
func BenchmarkLatency(b *testing.B) {
	c := compile(b, "pingpong.c")
	jobs := [][]string{{mpirun, "-n", "2", c}, {mpirun, "-n", "2", build(b, "./testdata/pingpong")}, {mpirun, "-n", "64", c}}
	jobs = append(jobs, []string{mpirun, "-n", "2", compile(b, "pingpong.c", standardABI)})
	times := make([][]float64, len(jobs))
	for b.Loop() {
		for i, command := range jobs {
			ns, err := strconv.ParseFloat(strings.TrimSpace(output(b, command...)), 64)
			if err != nil {
				b.Fatal(err)
			}
			times[i] = append(times[i], ns)
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2] }
	b.ReportMetric(median(0), "ns/op")
	b.ReportMetric(median(1)/median(0), "Go/C")
	b.ReportMetric(median(2)/median(0), "64-ranks/2")
	b.ReportMetric(median(3)/median(0), "standard-ABI/C")
}
