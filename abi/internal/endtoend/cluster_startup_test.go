package endtoend

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// BenchmarkClusterStartup reports what a rank costs up to the end of MPI_Init, and of a first barrier:
//
//	init-cpu-µs  the CPU time of all its threads inside MPI_Init
//	init-B       the bytes that hosts have sent by the end of that, with ssh's logins and all headers
//	barrier-B    the same by the end of the barrier
//	KiB          its resident memory then, private and shared, without that of files
func BenchmarkClusterStartup(b *testing.B) {
	program := compile(b, "startup.c")
	for _, shape := range []struct{ ranks, hosts int }{{32, 1}, {32, 8}, {32, 32}, {320, 32}, {320, 80}} {
		b.Run(fmt.Sprintf("ranks=%d/hosts=%d", shape.ranks, shape.hosts), func(b *testing.B) {
			c := rig.New(b, rig.Config{Hosts: shape.hosts})
			sums := map[string]int{}
			for b.Loop() {
				first, second, before := newGate(b), newGate(b), c.Sent(rig.Main)
				job := c.Hosts[0].Start(mpirun, "-host", strings.Join(blocks(shape.hosts, 1), ","), "-npernode", strconv.Itoa(shape.ranks/shape.hosts),
					program, first.Name(), second.Name())
				sums["init-cpu-µs"] += reports(b, job, first, shape.ranks)
				sums["init-B"] += c.Sent(rig.Main) - before
				first.open(b)
				sums["KiB"] += reports(b, job, second, shape.ranks)
				sums["barrier-B"] += c.Sent(rig.Main) - before
				second.open(b)
				if r := job.Wait(deadline); r.Status != 0 {
					b.Fatal(r)
				}
			}
			b.ReportMetric(0, "ns/op")
			for unit, sum := range sums {
				b.ReportMetric(float64(sum)/float64(b.N*shape.ranks), unit+"/rank")
			}
		})
	}
}

// reports waits until every rank has written its number to the gate, and returns their sum.
func reports(b *testing.B, job *rig.Command, g gate, ranks int) (sum int) {
	var text []byte
	await(b, job, ranks, func() int {
		text, _ = os.ReadFile(g.Name()) // a failure counts as no rank
		return strings.Count(string(text), "\n")
	})
	for word := range strings.FieldsSeq(string(text)) {
		n, err := strconv.Atoi(word)
		if err != nil {
			b.Fatal(err)
		}
		sum += n
	}
	return sum
}
