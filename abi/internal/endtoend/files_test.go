package endtoend

import (
	"fmt"
	"testing"
)

func TestFilesOnAFullDisk(t *testing.T) {
	const script = `mount -t tmpfs -o size=1536k tmpfs "$TMPDIR" && exec "$@"`
	allFinish(3)(t, isolated(t, []string{"TMPDIR=" + t.TempDir()},
		"--mount", "sh", "-c", script, "sh", mpirun, "-n", "3", compile(t, "file_errors.c"), "full"))
}

func TestCloseSyncs(t *testing.T) {
	program := compile(t, "file_sync.c")
	jobOver(t, nil, 3, program, "true")
	jobOver(t, overTCP, 2, program, "true")
	allFinish(2)(t, execute(deadline, []string{"TUTTI_SYNC_ON_CLOSE=off"}, mpirun, "-n", "2", program, "false"))
}

func TestFilesFromFortran(t *testing.T) {
	need(t, "gfortran")
	folder := t.TempDir()
	output(t, tree+"/bin/mpifort", "-O2", "-J", folder, "-o", folder+"/program", "testdata/fortran/files.f90")
	job(t, 3, folder+"/program", folder+"/data")
}

func TestFilesFromParallelH5py(t *testing.T) {
	allFinish(4)(t, isolated(t, nil, mpirun, "-n", "4", testTool(t, "h5py/bin/python"), "testdata/uses_h5py.py", t.TempDir()+"/data.h5"))
}

func TestFilesInHangReports(t *testing.T) {
	program, all := compile(t, "file_waits.c", "-g", "-O0"), concurrentTests{t: t}
	defer all.Wait()
	for name, flags := range map[string][]string{"shm": nil, "tcp": overTCP} {
		run := func(t *testing.T, how string) result {
			return mpirunWith(flags, "-n", "2", program, how, t.TempDir()+"/out.dat")
		}
		for how, line := range map[string]string{
			"absent":            `rank 1: in MPI_File_write_all at @write, waiting for rank 0 on "out.dat"`,
			"absent-background": `rank 1: in MPI_Wait at @wait, waiting for rank 0 on "out.dat"`,
		} {
			all.run(how+"/"+name, func(t *testing.T) { ended(t, run(t, how), "file_waits.c", line) })
		}
		for _, how := range []string{"slow", "slow-background"} {
			all.run(how+"/"+name, func(t *testing.T) {
				r := run(t, how)
				allFinish(2)(t, r)
				if r.stderr != "" {
					t.Error(r)
				}
			})
		}
	}
}

// BenchmarkInterleavedFile has two ranks write 256 MiB collectively in blocks that take turns, and read them back.
func BenchmarkInterleavedFile(b *testing.B) {
	for _, block := range []string{"64", "4096", "1048576"} {
		b.Run(block, func(b *testing.B) {
			var write, whole, read float64
			for b.Loop() {
				said := output(b, mpirun, "-n", "2", compile(b, "interleave.c"), b.TempDir()+"/data", block, "256", "5")
				if _, err := fmt.Sscanf(said, "%f ms to write, %f with open and close, %f to read", &write, &whole, &read); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(1e6*write, "ns/op")
			b.ReportMetric(1e6*read, "ns/read")
		})
	}
}
