package launch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// The variables through which Kubernetes' MPI Operator, among others, names a host file.
var hostFileVariables = []string{"OMPI_MCA_orte_default_hostfile", "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"}

// site is a host of the job.
type site struct {
	ID         int
	Name, User string
}

// offer is the room that one host has for one program.
type offer struct {
	host  int
	slots int // 0 for as many as fill it
	most  int // 0 if not stated
}

// cluster is the hosts that a job may use.
type cluster struct {
	sites  []site // by ID
	home   int    // the ID of this machine, or nobody
	offers [][]offer
	srun   bool
	ids    map[string]int
}

// cluster reads the job's lists of hosts. It returns nil if there is none.
func (j *Job) cluster() (*cluster, error) {
	getenv := lookup(j.inherited)
	lists, files := make([][]hosts.Host, len(j.programs)), map[string][]hosts.Host{}
	var common, named []hosts.Host // for programs that have no list of their own
	for _, p := range j.programs {
		if _, read := files[p.hostFile]; p.hostFile != "" && !read { // once, since it may be a pipe
			list, err := hosts.ReadFile(p.hostFile)
			if err != nil {
				return nil, err
			}
			files[p.hostFile] = list
			if common == nil {
				common = list
			}
		}
	}
	allocated, err := allocation(getenv)
	if err == nil && common == nil {
		common, err = standingHosts(getenv, allocated)
	}
	if err != nil {
		return nil, err
	}
	for app, p := range j.programs {
		lists[app] = files[p.hostFile]
		if lists[app] == nil {
			lists[app] = common
		}
		if p.hosts != nil {
			lists[app], err = pick(p.hosts, lists[app], len(files) > 0, getenv)
			if err != nil {
				return nil, err
			}
			named = append(named, lists[app]...)
		}
	}
	if common == nil && named == nil {
		return nil, nil
	}

	c := &cluster{home: nobody, ids: map[string]int{}}
	for _, list := range lists {
		if list == nil {
			list = named
		}
		c.add(list, getenv)
	}
	inSlurm := byName(allocated)
	c.srun = j.values.Starter == settings.Srun || j.values.Starter == "" && !slices.ContainsFunc(c.sites, func(s site) bool {
		_, found := inSlurm[strings.ToLower(s.Name)]
		return !found && s.ID != c.home
	})
	if c.srun {
		for i, s := range c.sites { // Slurm minds letter case
			c.sites[i].Name = cmp.Or(inSlurm[strings.ToLower(s.Name)].Name, s.Name)
		}
	}
	return c, nil
}

// allocation returns the nodes of the Slurm job that this process is in, if any.
func allocation(getenv func(string) string) ([]hosts.Host, error) {
	nodes := cmp.Or(getenv("SLURM_JOB_NODELIST"), getenv("SLURM_NODELIST"))
	if nodes == "" {
		return nil, nil
	}
	list, err := hosts.Slurm(nodes, getenv("SLURM_TASKS_PER_NODE"))
	if err != nil && getenv("SLURM_STEP_ID") != "" { // a step on some of the nodes counts only its own tasks
		return hosts.Slurm(nodes, getenv("SLURM_JOB_CPUS_PER_NODE"))
	}
	return list, err
}

// standingHosts returns the hosts that the environment names, if any.
func standingHosts(getenv func(string) string, allocated []hosts.Host) ([]hosts.Host, error) {
	for _, name := range hostFileVariables {
		if path := getenv(name); path != "" {
			return hosts.ReadFile(path)
		}
	}
	path := getenv("PBS_NODEFILE")
	if allocated != nil || path == "" {
		return allocated, nil
	}
	list, err := hosts.ReadFile(path)
	for i := range list {
		list[i].Slots = max(list[i].Slots, 1) // a line is a slot
	}
	return list, err
}

func byName(list []hosts.Host) map[string]hosts.Host {
	index := map[string]hosts.Host{}
	for _, h := range list {
		index[strings.ToLower(h.Name)] = h
	}
	return index
}

// pick completes the hosts of -host with what a longer list says of them.
func pick(named, from []hosts.Host, strict bool, getenv func(string) string) ([]hosts.Host, error) {
	index, picked := byName(from), slices.Clone(named)
	for i, h := range named {
		if listed, found := index[strings.ToLower(h.Name)]; found {
			picked[i].User, picked[i].Slots, picked[i].MaxSlots = cmp.Or(h.User, listed.User), cmp.Or(h.Slots, listed.Slots), listed.MaxSlots
		} else if picked[i].Slots = max(h.Slots, 1); strict && !isHome(h, getenv) {
			return nil, fault.New(fault.Arg, "-host names %s, which is not in the host file", h.Name)
		}
	}
	return picked, nil
}

// add records the next program's hosts. All names of this machine become one host.
func (c *cluster) add(list []hosts.Host, getenv func(string) string) {
	var offers []offer
	at := map[int]int{}
	for _, h := range list {
		key := strings.ToLower(h.Name)
		id, known := c.ids[key]
		if !known {
			id = len(c.sites)
			if isHome(h, getenv) {
				if c.home == nobody {
					c.home = id
				}
				id = c.home
			}
			c.ids[key] = id
			if id == len(c.sites) {
				c.sites = append(c.sites, site{id, h.Name, h.User})
			}
		}
		if i, again := at[id]; again {
			offers[i].slots = max(offers[i].slots, 1) + max(h.Slots, 1)
		} else {
			at[id], offers = len(offers), append(offers, offer{id, h.Slots, h.MaxSlots})
		}
	}
	c.offers = append(c.offers, offers)
}
