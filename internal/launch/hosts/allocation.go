package hosts

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Allocation is what a batch system has given the job that this process is in. Outside one, it is zero.
type Allocation struct {
	Hosts   []Host
	Starter settings.Starter // the batch system's own way to start a process on those
}

// FindAllocation reads the variables of Slurm, LSF, Grid Engine or PBS, in that order. It sets the Starter even if
// the hosts cannot be read, as on any host of a Grid Engine job but the first.
func FindAllocation(getenv func(string) string) (a Allocation, err error) {
	switch {
	case getenv("SLURM_JOB_NODELIST") != "" || getenv("SLURM_NODELIST") != "" || getenv(HetVariable("SLURM_JOB_NODELIST", 0)) != "":
		a.Starter = settings.Srun
		a.Hosts, err = slurmAllocation(getenv)
	case getenv("LSB_MCPU_HOSTS") != "":
		a.Starter = settings.Blaunch
		a.Hosts, err = lsfAllocation(getenv("LSB_MCPU_HOSTS"))
	case getenv("PE_HOSTFILE") != "":
		a.Starter = settings.Qrsh
		a.Hosts, err = gridEngineAllocation(getenv("PE_HOSTFILE"))
	case getenv("PBS_NODEFILE") != "":
		a.Starter = settings.Tmrsh
		a.Hosts, err = ReadFile(getenv("PBS_NODEFILE"))
		for i := range a.Hosts {
			a.Hosts[i].Slots = max(a.Hosts[i].Slots, 1) // a line is a slot
		}
	}
	return a, err
}

// HetVariable returns the name that one of Slurm's variables has for a component of a heterogeneous job.
func HetVariable(name string, group int) string { return name + "_HET_GROUP_" + strconv.Itoa(group) }

// slurmAllocation joins the components of a heterogeneous job, whose plain variables describe only the first.
func slurmAllocation(getenv func(string) string) ([]Host, error) {
	var l list
	for group := 0; getenv(HetVariable("SLURM_JOB_NODELIST", group)) != ""; group++ {
		nodes, err := slurmComponent(func(name string) string { return getenv(HetVariable(name, group)) }, getenv("SLURM_STEP_ID") != "")
		if err != nil {
			return nil, err
		}
		for _, node := range nodes {
			node.HetGroup = group
			if err := l.add(entry{Host: node}); err != nil {
				return nil, fault.New(fault.Arg, "Slurm's allocation: %v", err)
			}
		}
	}
	if l.hosts != nil {
		return l.hosts, nil
	}
	return slurmComponent(getenv, getenv("SLURM_STEP_ID") != "")
}

func slurmComponent(getenv func(string) string, inStep bool) ([]Host, error) {
	names := cmp.Or(getenv("SLURM_JOB_NODELIST"), getenv("SLURM_NODELIST"))
	nodes, err := Slurm(names, getenv("SLURM_TASKS_PER_NODE"))
	if err == nil || !inStep {
		return nodes, err
	}
	// A step on some of the nodes counts only its own tasks.
	nodes, err = Slurm(names, getenv("SLURM_JOB_CPUS_PER_NODE"))
	for i := range nodes {
		nodes[i].Slots = max(nodes[i].Slots/CPUsPerTask(getenv), min(nodes[i].Slots, 1))
	}
	return nodes, err
}

// CPUsPerTaskVariable holds the value of a Slurm job's --cpus-per-task.
const CPUsPerTaskVariable = "SLURM_CPUS_PER_TASK"

// CPUsPerTask returns that value, or 1 if there is none.
func CPUsPerTask(getenv func(string) string) int {
	n, _ := count(getenv(CPUsPerTaskVariable))
	return max(n, 1)
}

// lsfAllocation reads names and their slots, such as "n1 4 n2 2".
func lsfAllocation(text string) ([]Host, error) {
	var l list
	for words := strings.Fields(text); len(words) > 0; words = words[2:] {
		if err := l.addCounted(words); err != nil {
			return nil, fault.New(fault.Arg, "LSB_MCPU_HOSTS: %v", err)
		}
	}
	return l.finish("LSB_MCPU_HOSTS")
}

// gridEngineAllocation reads lines such as "n1 4 all.q@n1 UNDEFINED". A host has a line for each of its queues.
func gridEngineAllocation(path string) ([]Host, error) {
	var l list
	err := ReadLines(path, "PE_HOSTFILE", func(_ int, line string) error {
		if words := strings.Fields(line); len(words) > 0 {
			return l.addCounted(words)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l.finish(path)
}

// addCounted adds the host whose name and slots are the first two words.
func (l *list) addCounted(words []string) error {
	if len(words) < 2 {
		return fmt.Errorf("%.80q has no count of slots", words[0])
	}
	slots, err := count(words[1])
	if err != nil {
		return err
	}
	return l.add(entry{Host{Name: words[0], Slots: slots}, true})
}
