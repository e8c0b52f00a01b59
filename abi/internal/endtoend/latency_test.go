package endtoend

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// alternately runs jobs that print a time, in turn and repeatedly, and returns the times of each.
func alternately(b *testing.B, jobs ...[]string) [][]float64 {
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
	return times
}

func median(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }

// BenchmarkLatency runs an 8-byte ping-pong four ways in turn, and reports the ratios of their medians.
func BenchmarkLatency(b *testing.B) {
	c := compile(b, "pingpong.c")
	times := alternately(b, []string{mpirun, "-n", "2", c}, []string{mpirun, "-n", "2", build(b, "./testdata/pingpong")}, []string{mpirun, "-n", "64", c},
		[]string{mpirun, "-n", "2", compile(b, "pingpong.c", standardABI)})
	b.ReportMetric(median(times[0]), "ns/op")
	b.ReportMetric(median(times[1])/median(times[0]), "Go/C")
	b.ReportMetric(median(times[2])/median(times[0]), "64-ranks/2")
	b.ReportMetric(median(times[3])/median(times[0]), "standard-ABI/C")
}

// BenchmarkProfiling reports what --profile adds to a call: the median difference between runs next to each other.
func BenchmarkProfiling(b *testing.B) {
	for _, loop := range []struct {
		name  string
		calls float64
		args  []string
	}{{"ping-pong", 2, nil}, {"allreduce", 1, []string{"allreduce"}}} { // one message takes a send and a receive
		b.Run(loop.name, func(b *testing.B) {
			job := append([]string{"-n", "2", compile(b, "pingpong.c")}, loop.args...)
			times := alternately(b, append([]string{mpirun}, job...), append([]string{mpirun, "--profile", b.TempDir() + "/p"}, job...))
			for i := range times[1] {
				times[1][i] -= times[0][i]
			}
			b.ReportMetric(median(times[0]), "ns/op")
			b.ReportMetric(median(times[1])/loop.calls, "added-ns/call")
		})
	}
}
