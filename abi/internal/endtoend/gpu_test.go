package endtoend

import (
	"flag"
	"slices"
	"strings"
	"testing"
)

var python = flag.String("python", "python3", "with -gpu, a Python that has mpi4py, CuPy and PyTorch")

var withoutIPC = []string{"-x", "STANDIN_NO_IPC=1"}

func TestGPUConformance(t *testing.T) {
	program := compile(t, "conformance.c", "-DGPU")
	for name, network := range map[string][]string{"shm": nil, "tcp": overTCP, "ofi": overOFI} {
		t.Run(name, func(t *testing.T) {
			flags := slices.Concat(withDriver(t), network)
			jobOver(t, flags, 3, program, "quick")
			jobOver(t, flags, 2, "--direct-calls=off", "--unexpected-limit=0", program, "quick")
		})
	}
}

func TestLibraryInGPUMemory(t *testing.T) {
	sources := []string{"p2p.c", "requests.c", "partitions.c", "buffers.c", "collectives.c", "topologies.c", "intercomms.c", "threads.c"}
	for _, s := range suites {
		if !slices.Contains(sources, s.source) {
			continue
		}
		t.Run(s.source, func(t *testing.T) {
			jobOver(t, allManaged(t), 3, compile(t, s.source))
			for _, flags := range s.variants {
				if !slices.Contains(flags, "-DLARGE") {
					jobOver(t, allManaged(t), 5, compile(t, s.source, flags...))
				}
			}
		})
	}
}

func TestGPUMessagesMatchTheHost(t *testing.T) {
	program := compile(t, "gpu_messages.c")
	t.Run("shm", func(t *testing.T) { jobOver(t, withDriver(t), 2, program) })
	t.Run("tcp", func(t *testing.T) {
		jobOver(t, slices.Concat(withDriver(t), overTCP), 2, "--direct-calls=off", program)
	})
}

func TestGPUCollectivesMatchTheHost(t *testing.T) {
	flags := withDriver(t)
	if !*realGPU {
		flags = append(flags, "-x", "TWO_GPUS=1") // ranks 0 and 2 share one
	}
	jobOver(t, flags, 3, compile(t, "gpu_collectives.c"))
}

func TestGPUKernelsMatchTheHost(t *testing.T) {
	jobOver(t, withDriver(t), 2, compile(t, "gpu_collectives.c"), "kernels")
}

func TestGPURoutes(t *testing.T) {
	standIn(t)
	program := compile(t, "gpu_routes.c")
	for _, part := range []string{"one-gpu", "two-gpus", "refused-once", "crowded", "kernels", "allreduce", "freed", "opened", "host-buffers", "reset", "destroyed", "late", "late-by-thread", "several-allocations"} {
		t.Run(part, func(t *testing.T) { job(t, 2, append(withDriver(t), program, part)...) })
	}
	t.Run("no-ipc", func(t *testing.T) {
		job(t, 2, slices.Concat(withDriver(t), withoutIPC, []string{program, "no-ipc"})...)
	})
	t.Run("untuned", func(t *testing.T) { job(t, 2, append(withDriver(t), "--tuning=off", program, "allreduce")...) })
	t.Run("peer-dies", func(t *testing.T) {
		allFinish(1)(t, execute(deadline, nil, withULFM(2, append(withDriver(t), program, "peer-dies")...)...))
	})
	t.Run("never loaded", func(t *testing.T) { job(t, 2, append(withDriver(t), program, "never")...) })
}

func TestGPUDriverFailures(t *testing.T) {
	standIn(t)
	program := compile(t, "gpu_failures.c")
	for _, flags := range [][]string{nil, withoutIPC, overTCP} {
		jobOver(t, slices.Concat(withDriver(t), flags), 2, program)
	}
	r := execute(deadline, nil, slices.Concat([]string{mpirun, "-n", "2"}, withDriver(t), []string{program, "collective"})...)
	if r.status <= 0 || r.stdout != "" || !strings.Contains(r.stderr, "cuMemcpyAsync: CUDA_ERROR_ILLEGAL_ADDRESS") {
		t.Error(r)
	}
}

func TestGPUTimesInAProfile(t *testing.T) {
	standIn(t)
	program := compile(t, "gpu_routes.c")
	p, r := profiled(t, slices.Concat([]string{"-n", "2"}, withDriver(t), withoutIPC, []string{program, "no-ipc"})...)
	if p.Ranks[0].Staging <= 0 || p.Ranks[1].Staging <= 0 || !strings.Contains(r.stderr, "Staging GPU memory") {
		t.Errorf("staged messages: %+v, %v", p.Ranks, r)
	}
	if p, _ = profiled(t, slices.Concat([]string{"-n", "2"}, withDriver(t), []string{program, "one-gpu"})...); p.Ranks[0].OnGPU <= 0 {
		t.Errorf("messages from device to device: %+v", p.Ranks[0])
	}
	if _, r = profiled(t, slices.Concat([]string{"-n", "2"}, withDriver(t), []string{program, "never"})...); strings.Contains(r.stderr, " GPU") {
		t.Error(r)
	}
}

func TestGPUMemoryUnderCheck(t *testing.T) {
	flags := append(withDriver(t), "--check")
	jobOver(t, flags, 2, compile(t, "conformance.c", "-DGPU"), "quick")
	for _, source := range []string{"requests.c", "windows.c"} {
		jobOver(t, append(allManaged(t), "--check"), 2, compile(t, source))
	}
}

func TestGPUArraysOfPython(t *testing.T) {
	if !*realGPU {
		t.Skip("it needs a GPU: see make test-gpu")
	}
	jobOver(t, nil, 2, *python, "testdata/uses_gpu_arrays.py")
	jobOver(t, []string{"-x", "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"}, 2, *python, "testdata/uses_gpu_arrays.py", "async")
}
