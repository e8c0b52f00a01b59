package record

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/machine"
)

// threads sums up how long a process's threads have run, and how long they have waited for a CPU.
type threads struct {
	first, last time.Time
	seen        map[int]usage // at the last sample
	total       usage         // since the first
	allowed     unix.CPUSetDynamic
}

// usage is in nanoseconds.
type usage struct{ running, stalled int64 }

func (t *threads) sample(pid int) {
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // it may have ended
	seen := map[int]usage{}
	allowed := unix.NewCPUSet(machine.MaxCPUs)
	if t.allowed == nil {
		t.allowed = unix.NewCPUSet(machine.MaxCPUs)
	}
	for _, task := range tasks {
		var u usage
		id, _ := strconv.Atoi(task.Name())
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/schedstat", pid, id))
		if _, err := fmt.Sscan(string(text), &u.running, &u.stalled); err != nil || unix.SchedGetaffinityDynamic(id, allowed) != nil {
			continue
		}
		for i, word := range allowed {
			t.allowed[i] |= word
		}
		seen[id] = u
		if t.seen != nil {
			t.total.running += u.running - t.seen[id].running
			t.total.stalled += u.stalled - t.seen[id].stalled
		}
	}
	if len(seen) == 0 {
		return
	}
	t.last = time.Now()
	if t.seen == nil {
		t.first = t.last
	}
	t.seen = seen
}

// busy returns how many threads wanted a CPU on average, and how many of those had none.
func (t *threads) busy() (all, stalled float64) {
	span := float64(max(t.last.Sub(t.first), 1))
	return float64(t.total.running+t.total.stalled) / span, float64(t.total.stalled) / span
}
