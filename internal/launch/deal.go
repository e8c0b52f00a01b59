package launch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// rankMap says where each rank runs, and which program.
type rankMap struct{ hosts, apps []int }

// ranksPerHost returns the count that the command line sets for every host, or 0.
func (j *Job) ranksPerHost() int {
	if j.values.MapBy.By == settings.None {
		return cmp.Or(j.perNode, j.values.MapBy.PerPart)
	}
	return j.perNode
}

// deal gives each rank a host. It asks full how many ranks fill a host only if nothing else says.
func (j *Job) deal(c *cluster, full func(host int) int) (m rankMap, err error) {
	used := make([]int, len(c.sites))
	for app, p := range j.programs {
		offers, slots := slices.Clone(c.offers[app]), 0
		for i := range offers {
			o := &offers[i]
			o.slots = cmp.Or(j.ranksPerHost(), o.slots)
			if o.slots == 0 || j.ranksPerHost() == 0 && j.values.MapBy.PerPart > 0 {
				o.slots = full(o.host)
			}
			slots += o.slots
		}
		count := cmp.Or(p.ranks, slots)
		if p.ranks == 0 && len(j.programs) > 1 && p.hosts == nil && j.perNode == 0 {
			count = 1
		}
		if len(m.hosts)+count > hosts.MaxRanks {
			return m, fault.New(fault.Arg, "the job has more ranks than the limit of %d", hosts.MaxRanks)
		}
		d := dealer{offers: offers, left: count, used: used, taken: make([]int, len(offers))}
		if p.hosts == nil { // it shares the slots with the programs before it
			for i, o := range offers {
				d.taken[i] = used[o.host]
			}
		}
		if room := d.room(); room < count {
			return m, fault.New(fault.Arg, "%d ranks of %s do not fit: there is room for %d, within max_slots and the limit of %d ranks a host",
				count, p.argv[0], room, engine.MaxNodeRanks)
		}
		for _, i := range d.deal(j.values.MapBy.ByNode, j.ranksPerHost() > 0 || j.values.MapBy.PerPart > 0) {
			m.hosts, m.apps = append(m.hosts, offers[i].host), append(m.apps, app)
		}
	}
	return m, nil
}

// dealer deals out the ranks of one program.
type dealer struct {
	offers []offer
	left   int
	used   []int // by host: ranks of every program
	taken  []int // by offer: slots
	dealt  []int // by rank: the offer
}

func (d *dealer) free(o offer) int {
	return max(0, min(cmp.Or(o.most, engine.MaxNodeRanks), engine.MaxNodeRanks)-d.used[o.host])
}

func (d *dealer) room() (total int) {
	for _, o := range d.offers {
		total += d.free(o)
	}
	return total
}

// deal fills the slots. Further ranks are spread evenly, or go round again in whole blocks.
func (d *dealer) deal(byNode, blocks bool) []int {
	if byNode {
		widest := slices.MaxFunc(d.offers, func(a, b offer) int { return a.slots - b.slots }).slots
		for level := 1; level <= widest && d.left > 0; level++ {
			d.round(func(slots int) int { return min(level, slots) })
		}
	} else if blocks {
		for turn := 1; d.left > 0; turn++ {
			d.round(func(slots int) int { return turn * slots })
		}
		return d.dealt
	}
	for extra := 0; d.left > 0; extra++ {
		d.round(func(slots int) int { return slots + extra })
	}
	if !byNode {
		slices.Sort(d.dealt) // neighbours share a host
	}
	return d.dealt
}

// round brings each host in turn up to a level that depends on its slots.
func (d *dealer) round(level func(slots int) int) {
	for i, o := range d.offers {
		for ; d.left > 0 && d.taken[i] < level(o.slots) && d.free(o) > 0; d.left-- {
			d.dealt = append(d.dealt, i)
			d.taken[i]++
			d.used[o.host]++
		}
	}
}

// nodes numbers the hosts of the ranks from 0, in the order of their first ranks.
func (m rankMap) nodes() []int {
	nodes, numbers := make([]int, len(m.hosts)), map[int]int{}
	for rank, host := range m.hosts {
		if _, seen := numbers[host]; !seen {
			numbers[host] = len(numbers)
		}
		nodes[rank] = numbers[host]
	}
	return nodes
}

// ranks returns the ranks of each host.
func (m rankMap) ranks() map[int][]int {
	ranks := map[int][]int{}
	for rank, host := range m.hosts {
		ranks[host] = append(ranks[host], rank)
	}
	return ranks
}

// describe returns the text of --dry-run.
func (j *Job) describe(c *cluster, m rankMap) (text []byte) {
	for rank, host := range m.hosts {
		text = fmt.Appendf(text, "rank %d on %s: %s\n", rank, c.sites[host].Name, j.programs[m.apps[rank]].argv[0])
	}
	return text
}
