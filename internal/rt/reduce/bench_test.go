package reduce

import (
	"fmt"
	"testing"
	"time"

	dt "github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// BenchmarkApply times a kernel in place, a kernel into a third buffer, and a copy of as many bytes,
// in turn. It reports the best time of the first, and the speed of both as a share of the copy's.
func BenchmarkApply(b *testing.B) {
	const maxBytes = 32 << 20
	mem := guarded(b, 3*maxBytes+4096)
	clear(mem)
	left, right, third := raw.Addr(&mem[16]), raw.Addr(&mem[maxBytes+16]), raw.Addr(&mem[2*maxBytes+16]) // as malloc aligns them
	for _, r := range isas {
		for _, c := range []struct {
			op  Op
			typ *dt.Type
		}{{Sum, dt.Double}, {Max, dt.Double}, {Sum, dt.Int}, {Prod, dt.Int64}, {Land, dt.Int}, {Bxor, dt.Byte}} {
			for _, bytes := range []int{8, 24, 64, 1 << 10, 256 << 10, 4 << 20, maxBytes} {
				b.Run(fmt.Sprintf("%s/%v/%s/%d", r.name, c.op, c.typ.Name(), bytes), func(b *testing.B) {
					use(b, r)
					k, count, calls := For(c.op, c.typ), bytes/c.typ.Size(), 2+(1<<20)/(bytes+256)
					best := [3]time.Duration{time.Hour, time.Hour, time.Hour}
					for b.Loop() {
						for i, dst := range []uintptr{right, third, 0} {
							start := time.Now()
							for range calls {
								if dst == 0 {
									raw.Copy(right, left, bytes)
								} else {
									k.Apply(dst, left, right, count)
								}
							}
							best[i] = min(best[i], time.Since(start))
						}
					}
					b.ReportMetric(float64(best[0])/float64(calls), "ns/op")
					b.ReportMetric(float64(best[2])/float64(best[0]), "in-place/copy")
					b.ReportMetric(float64(best[2])/float64(best[1]), "apart/copy")
				})
			}
		}
	}
}
