// Package place decides where ranks run. NewCluster collects the hosts that a job may use, and Cluster.Map gives each
// rank a host. On each host, Machine.Place then gives each rank its CPUs. Pool finds hosts for spawned ranks.
package place

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/rt/layout"
)

// MaxHostRanks is the most ranks that one host can have.
const MaxHostRanks = layout.MaxNodeRanks

// Cluster is the hosts that a job may use.
type Cluster struct {
	Nodes []hosts.Node // by ID
	Local int          // the ID of this machine, or -1 if it is not among them

	Allocation hosts.Allocation // of the batch job, whatever hosts the command line names

	job    *cli.Job
	placed []int          // by rank: the host that the rank file gives it
	slots  [][]hostSlots  // by program
	ids    map[string]int // by name in lower case
}

// hostSlots is the room that one host has for one program.
type hostSlots struct {
	host     int
	slots    int // 0 for as many as fill the host
	maxSlots int // 0 if not stated
}

func (h hostSlots) limit() int { return min(cmp.Or(h.maxSlots, MaxHostRanks), MaxHostRanks) }

// NewCluster reads the job's lists of hosts, from its command line and its environment. It returns nil if there is none.
func NewCluster(j *cli.Job) (*Cluster, error) {
	getenv := environ.Getenv(j.Env)
	files := map[string][]hosts.Host{}
	var defaults []hosts.Host // for a program that has no host file of its own
	for _, p := range j.Programs {
		if _, read := files[p.HostFile]; p.HostFile == "" || read { // a pipe can be read only once
			continue
		}
		list, err := hosts.ReadFile(p.HostFile)
		if err != nil {
			return nil, err
		}
		files[p.HostFile] = list
		if defaults == nil {
			defaults = list
		}
	}
	allocation, err := hosts.FindAllocation(getenv)
	allNamed := !slices.ContainsFunc(j.Programs, func(p cli.Program) bool { return p.Hosts == nil })
	if allNamed || defaults != nil || hosts.DefaultFile(getenv) != "" {
		err = nil // the job can do without, and a batch system's file may be on its first host alone
	}
	if err == nil && defaults == nil {
		defaults, err = hosts.Default(getenv, allocation.Hosts)
	}
	if err != nil {
		return nil, err
	}

	lists := make([][]hosts.Host, len(j.Programs))
	var named []hosts.Host // by any program's -host
	for app, p := range j.Programs {
		lists[app] = files[p.HostFile]
		if lists[app] == nil {
			lists[app] = defaults
		}
		if p.Hosts != nil {
			lists[app], err = selectHosts(p.Hosts, lists[app], len(files) > 0, getenv)
			if err != nil {
				return nil, err
			}
			named = append(named, lists[app]...)
		}
	}
	if named == nil {
		named = placedHosts(j)
	}
	if defaults == nil && named == nil {
		return nil, nil
	}
	c := clusterOf(j, lists, named)
	if err := c.findPlaces(len(files) > 0); err != nil {
		return nil, err
	}
	c.Allocation = allocation
	return c, nil
}

// LocalCluster returns the cluster of a job that names no host.
func LocalCluster(j *cli.Job) *Cluster {
	return clusterOf(j, make([][]hosts.Host, len(j.Programs)), []hosts.Host{{Name: "localhost"}})
}

// clusterOf takes each program's list of hosts. A program without one gets the fallback.
func clusterOf(j *cli.Job, lists [][]hosts.Host, fallback []hosts.Host) *Cluster {
	c := &Cluster{Local: -1, job: j, ids: map[string]int{}}
	for _, list := range lists {
		if list == nil {
			list = fallback
		}
		var slots []hostSlots
		index := map[int]int{}
		for _, h := range list {
			id := c.idOf(h)
			if i, again := index[id]; again {
				slots[i].slots = max(slots[i].slots, 1) + max(h.Slots, 1)
			} else {
				index[id] = len(slots)
				slots = append(slots, hostSlots{id, h.Slots, h.MaxSlots})
			}
		}
		c.slots = append(c.slots, slots)
	}
	return c
}

// idOf returns the ID of a host, and adds the host if it is new. All names of this machine get one ID.
func (c *Cluster) idOf(h hosts.Host) int {
	key := strings.ToLower(h.Name)
	if id, known := c.ids[key]; known {
		return id
	}
	id := len(c.Nodes)
	if h.IsLocal(environ.Getenv(c.job.Env)) {
		if c.Local < 0 {
			c.Local = id
		}
		id = c.Local
	}
	c.ids[key] = id
	if id == len(c.Nodes) {
		c.Nodes = append(c.Nodes, hosts.Node{ID: id, Name: h.Name, User: h.User})
	}
	return id
}

// selectHosts completes the hosts of -host with what a longer list says of them. If strict is set, other hosts must be in that list.
func selectHosts(named, from []hosts.Host, strict bool, getenv func(string) string) ([]hosts.Host, error) {
	index := hosts.ByName(from)
	var selected []hosts.Host
	for _, h := range named {
		listed, found := index[strings.ToLower(h.Name)]
		switch {
		case found:
			h.User = cmp.Or(h.User, listed.User)
			h.Slots, h.MaxSlots = cmp.Or(h.Slots, listed.Slots), listed.MaxSlots
		case strict && !h.IsLocal(getenv):
			return nil, fault.New(fault.Arg, "-host names %s, which is not in the host file", h.Name)
		default:
			h.Slots = max(h.Slots, 1)
		}
		selected = append(selected, h)
	}
	return selected, nil
}
