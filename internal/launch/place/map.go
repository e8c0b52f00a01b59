package place

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Map gives the ID of each rank's host, and the number of its program.
type Map struct{ Hosts, Apps []int }

// Map gives each rank a host. It calls capacity, for how many ranks fill a host, only if nothing else gives the host's slots.
func (c *Cluster) Map(capacity func(host int) int) (m Map, err error) {
	j, mapBy := c.job, c.job.Settings.MapBy
	if j.Places != nil {
		return c.mapPlaces()
	}
	perHost := j.PerNode
	if mapBy.By == settings.None { // ppr:N:node
		perHost = cmp.Or(perHost, mapBy.PerPart)
	}
	used := make([]int, len(c.Nodes))
	for app, p := range j.Programs {
		list, total := slices.Clone(c.slots[app]), 0
		if mapBy.NoLocal {
			list = slices.DeleteFunc(list, func(h hostSlots) bool { return h.host == c.Local })
			if len(list) == 0 {
				return m, fault.New(fault.Arg, "nolocal leaves no host for %s: name others with --host or --hostfile", p.Argv[0])
			}
		}
		for i := range list {
			h := &list[i]
			if mapBy.NoOversubscribe {
				if h.slots == 0 {
					h.slots = capacity(h.host)
				}
				h.maxSlots = h.slots
			}
			h.slots = cmp.Or(perHost, h.slots)
			if h.slots == 0 || perHost == 0 && mapBy.PerPart > 0 {
				h.slots = capacity(h.host)
			}
			total += h.slots
		}
		count := cmp.Or(p.Ranks, total)
		if p.Ranks == 0 && len(j.Programs) > 1 && p.Hosts == nil && j.PerNode == 0 {
			count = 1
		}
		if len(m.Hosts)+count > hosts.MaxRanks {
			return m, fault.New(fault.Arg, "the job has more ranks than the limit of %d", hosts.MaxRanks)
		}
		a := mapper{list: list, left: count, used: used, taken: make([]int, len(list))}
		room := 0
		for i, h := range list {
			room += a.free(h)
			if p.Hosts == nil { // the program shares the slots with those before it
				a.taken[i] = used[h.host]
			}
		}
		if room < count && mapBy.NoOversubscribe {
			return m, fault.New(fault.Arg, "%d ranks of %s do not fit in %d free slots, and nooversubscribe is given", count, p.Argv[0], room)
		}
		if room < count {
			return m, fault.New(fault.Arg, "%d ranks of %s do not fit: there is room for %d, within max_slots and the limit of %d ranks a host",
				count, p.Argv[0], room, MaxHostRanks)
		}
		ranked, err := rankAcrossHosts(a.assign(mapBy.ByNode, perHost > 0 || mapBy.PerPart > 0), list, &j.Settings)
		if err != nil {
			return m, err
		}
		for _, i := range ranked {
			m.Hosts = append(m.Hosts, list[i].host)
			m.Apps = append(m.Apps, app)
		}
	}
	return m, nil
}

// mapper assigns the ranks of one program to hosts.
type mapper struct {
	list     []hostSlots
	left     int   // ranks without a host
	used     []int // by host ID: the ranks of all programs
	taken    []int // by index in list: the slots in use
	assigned []int // by rank: an index in list
}

func (a *mapper) free(h hostSlots) int { return max(0, h.limit()-a.used[h.host]) }

// assign fills the slots, host by host or else round-robin. Further ranks are spread evenly, or go round again in whole blocks.
func (a *mapper) assign(roundRobin, blocks bool) []int {
	if roundRobin {
		widest := slices.MaxFunc(a.list, func(x, y hostSlots) int { return x.slots - y.slots }).slots
		for level := 1; level <= widest && a.left > 0; level++ {
			a.fill(func(slots int) int { return min(level, slots) })
		}
	} else if blocks {
		for turn := 1; a.left > 0; turn++ {
			a.fill(func(slots int) int { return turn * slots })
		}
		return a.assigned
	}
	for extra := 0; a.left > 0; extra++ {
		a.fill(func(slots int) int { return slots + extra })
	}
	if !roundRobin {
		slices.Sort(a.assigned) // so that neighbouring ranks share a host
	}
	return a.assigned
}

// fill brings each host in turn up to a number of ranks that depends on its slots.
func (a *mapper) fill(level func(slots int) int) {
	for i, h := range a.list {
		for ; a.left > 0 && a.taken[i] < level(h.slots) && a.free(h) > 0; a.left-- {
			a.assigned = append(a.assigned, i)
			a.taken[i]++
			a.used[h.host]++
		}
	}
}

// NodeNumbers returns each rank's node as PMI numbers them: from 0, in the order of their first ranks.
func (m Map) NodeNumbers() []int {
	nodes, numbers := make([]int, len(m.Hosts)), map[int]int{}
	for rank, host := range m.Hosts {
		if _, seen := numbers[host]; !seen {
			numbers[host] = len(numbers)
		}
		nodes[rank] = numbers[host]
	}
	return nodes
}

// RanksByHost returns the ranks of each host that has any.
func (m Map) RanksByHost() map[int][]int {
	ranks := map[int][]int{}
	for rank, host := range m.Hosts {
		ranks[host] = append(ranks[host], rank)
	}
	return ranks
}

// Describe returns the text of --dry-run and --display-map.
func (c *Cluster) Describe(m Map) (text []byte) {
	for rank, host := range m.Hosts {
		text = fmt.Appendf(text, "rank %d on %s: %s\n", rank, c.Nodes[host].Name, c.job.Programs[m.Apps[rank]].Argv[0])
	}
	return text
}

// DescribeAllocation returns the text of --display-allocation, given how many ranks fill this host.
func (c *Cluster) DescribeAllocation(capacity int) (text []byte) {
	known := func(host int) int {
		if host == c.Local {
			return capacity
		}
		return 0
	}
	for id, h := range c.Pool(nil, known) {
		slots := "auto"
		if h.slots > 0 {
			slots = strconv.Itoa(h.slots)
		}
		text = fmt.Appendf(text, "host %s: slots=%s", c.Nodes[id].Name, slots)
		if h.limit > 0 && h.limit < MaxHostRanks {
			text = fmt.Appendf(text, " max_slots=%d", h.limit)
		}
		text = append(text, '\n')
	}
	return text
}
