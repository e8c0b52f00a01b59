package place

import (
	"cmp"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
)

// placedHosts returns the hosts that the job's rank file names, once for each rank. If it only numbers hosts, that is this machine.
func placedHosts(j *cli.Job) (list []hosts.Host) {
	for _, p := range j.Places {
		if h, _, _ := p.Listed(); h.Name != "" { // the file's reader has checked it
			list = append(list, h)
		}
	}
	if list == nil && j.Places != nil {
		return []hosts.Host{{Name: "localhost"}}
	}
	return list
}

// findPlaces finds the host of each line of the rank file. If strict is set, it must be in the host file.
func (c *Cluster) findPlaces(strict bool) error {
	listed := len(c.Nodes)
	for rank, p := range c.job.Places {
		h, id, _ := p.Listed()
		if h.Name != "" {
			id = c.idOf(h)
		}
		if id >= listed && h.Name == "" {
			return fault.New(fault.Arg, "the rank file puts rank %d on %s, but the job's hosts end at +n%d", rank, p.Host, listed-1)
		}
		if id >= listed && strict && id != c.Local {
			return fault.New(fault.Arg, "the rank file puts rank %d on %s, which is not in the host file", rank, p.Host)
		}
		c.placed = append(c.placed, id)
	}
	return nil
}

// mapPlaces is Map for a job with a rank file.
func (c *Cluster) mapPlaces() (m Map, err error) {
	used, limits := map[int]int{}, map[int]int{}
	for app, p := range c.job.Programs {
		for _, h := range c.slots[app] {
			limits[h.host] = h.limit()
		}
		count := max(p.Ranks, 1)
		if p.Ranks == 0 && len(c.job.Programs) == 1 {
			count = len(c.placed)
		}
		if len(m.Hosts)+count > len(c.placed) {
			return m, fault.New(fault.Arg, "the rank file has no line for rank %d", len(c.placed))
		}
		for _, host := range c.placed[len(m.Hosts):][:count] {
			m.Hosts, m.Apps = append(m.Hosts, host), append(m.Apps, app)
			used[host]++
			if limit := cmp.Or(limits[host], MaxHostRanks); used[host] > limit {
				return m, fault.New(fault.Arg, "the rank file puts more ranks on %s than its limit of %d", c.Nodes[host].Name, limit)
			}
		}
	}
	return m, nil
}
