package endtoend

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// BenchmarkPacking reports the time of MPI_Pack and MPI_Unpack over that of a C loop, for several layouts.
func BenchmarkPacking(b *testing.B) {
	program, ratios := compile(b, "packing.c", "-O2"), map[string][]float64{}
	for b.Loop() {
		for line := range strings.Lines(output(b, program)) {
			var name string
			var ratio float64
			if _, err := fmt.Sscan(line, &name, &ratio); err != nil {
				b.Fatal(err)
			}
			ratios[name] = append(ratios[name], ratio)
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, all := range ratios {
		b.ReportMetric(slices.Sorted(slices.Values(all))[len(all)/2], name)
	}
}
