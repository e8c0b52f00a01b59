// Package machine reads what a process may use of the machine: its CPUs, how
// they are grouped, and its share of their time.
package machine

import (
	"fmt"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// HintVariable carries the CPU on which the launcher wants a rank to start.
const HintVariable = "TUTTI_INTERNAL_START_CPU"

// MaxCPUs is the most CPUs that Linux can be built for. It refuses to read a mask into less room than the machine's
// CPUs need, so unix.CPUSet, which holds 1,024, will not do.
const MaxCPUs = 8192

// Allowed returns the CPUs that the calling thread may run on, in order.
func Allowed() ([]int, error) {
	mask := unix.NewCPUSet(MaxCPUs)
	if err := unix.SchedGetaffinityDynamic(0, mask); err != nil {
		return nil, err
	}
	cpus := make([]int, 0, mask.Count())
	for cpu := 0; len(cpus) < cap(cpus); cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

// Confine restricts the calling thread, and what it starts from now on, to cpus.
// The goroutine must be locked to its thread.
func Confine(cpus []int) error {
	mask := unix.NewCPUSet(MaxCPUs)
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	return unix.SchedSetaffinityDynamic(0, mask)
}

// ForkOn starts a process that is bound to cpus, unless that is nil, from its first instruction.
func ForkOn(cpus []int, path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	if cpus != nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		allowed, err := Allowed()
		if err == nil {
			err = Confine(cpus)
		}
		if err != nil {
			return 0, fmt.Errorf("binding to CPUs %s: %w", List(cpus), err)
		}
		defer func() { _ = Confine(allowed) }() // it was in force a moment ago
	}
	return syscall.ForkExec(path, argv, attr)
}

// StartOn moves the calling thread to the CPU that the launcher chose for it, if
// any, and leaves it free to run wherever it could before. It is only a hint, so
// a CPU that a wrapper such as taskset has since ruled out is ignored.
func StartOn(getenv func(string) string) {
	hint, err := strconv.Atoi(getenv(HintVariable))
	if err != nil {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	allowed, _ := Allowed()
	for _, cpu := range allowed {
		if cpu == hint && Confine([]int{cpu}) == nil {
			_ = Confine(allowed) // cannot fail: the set holds the CPU just accepted
		}
	}
}
