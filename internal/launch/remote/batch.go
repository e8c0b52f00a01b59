package remote

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// This file has what is particular to each batch system's starter.

// ChooseStarter returns the starter that the user asks for. Otherwise it returns the batch system's, if that is
// installed and every other host is in the allocation, or else ssh. local is the ID of this host.
//
// It gives the nodes the allocation's names, and reports whether the starter starts this host too. srun does, since only
// the tasks of one step share credentials for a network such as Slingshot.
func ChooseStarter(job *cli.Job, allocation hosts.Allocation, nodes []hosts.Node, local int) (starter settings.Starter, startsLocal bool) {
	getenv, allocated := environ.Getenv(job.Env), hosts.ByName(allocation.Hosts)
	outside := allocation.Hosts != nil && slices.ContainsFunc(nodes, func(n hosts.Node) bool {
		_, found := allocated[strings.ToLower(n.Name)]
		return !found && n.ID != local
	})
	starter = job.Settings.Starter
	if starter == "" && !outside && canUse(allocation, job.Env) {
		starter = allocation.Starter
	}
	if starter == "" || starter == settings.SSH {
		return settings.SSH, false
	}
	for i, n := range nodes {
		h, found := allocated[strings.ToLower(n.Name)]
		if n.ID == local && starter == settings.Srun {
			if at := slices.IndexFunc(allocation.Hosts, func(h hosts.Host) bool { return h.IsLocal(getenv) }); at >= 0 {
				h, found, startsLocal = allocation.Hosts[at], true, true
			}
		}
		if found {
			nodes[i].Name, nodes[i].HetGroup = h.Name, h.HetGroup // Slurm minds letter case
		}
	}
	return starter, startsLocal
}

// canUse reports whether the batch system's starter can work here. Torque sets PBS's variables but has no pbs_tmrsh,
// and that reads the node file itself.
func canUse(allocation hosts.Allocation, env []string) bool {
	if allocation.Starter == "" || allocation.Starter == settings.Tmrsh && (allocation.Hosts == nil || environ.Getenv(env)(pbsCookie) == "") {
		return false
	}
	_, err := findStarter(string(allocation.Starter), env)
	return err == nil
}

// findStarter also looks where LSF and Grid Engine say that their commands are, which a job's PATH may lack.
func findStarter(name string, env []string) (string, error) {
	getenv := environ.Getenv(env)
	return proc.FindProgram(name, "", getenv("PATH")+":"+cmp.Or(getenv("LSF_BINDIR"), getenv("SGE_BINARY_PATH")))
}

// A batchCommand starts the relays of some hosts.
type batchCommand struct {
	argv, env []string
	nodes     []hosts.Node
}

// batchCommands returns the commands that run relay, which is a program and its arguments, on each of the nodes.
// A further argument tells the relay its host's name, unless Slurm does.
func batchCommands(starter settings.Starter, nodes []hosts.Node, allocation hosts.Allocation, relay, env []string) (all []batchCommand) {
	if starter == settings.Srun {
		return []batchCommand{{srunCommand(nodes, allocation, relay, environ.Getenv(env)), srunEnviron(env), nodes}}
	}
	for i, node := range nodes {
		words := append(slices.Clone(relay), node.Name)
		argv := slices.Concat([]string{"pbs_tmrsh", node.Name}, words)
		if starter == settings.Blaunch {
			argv = []string{"blaunch", "-n", node.Name, shellCommand(words...)}
		}
		all = append(all, batchCommand{argv, env, nodes[i : i+1]})
	}
	return all
}

// srunCommand asks for one step with a task on each node.
func srunCommand(nodes []hosts.Node, allocation hosts.Allocation, task []string, getenv func(string) string) []string {
	names := map[int][]string{} // by component
	for _, node := range nodes {
		names[node.HetGroup] = append(names[node.HetGroup], node.Name)
	}
	argv := []string{"srun"}
	for i, group := range slices.Sorted(maps.Keys(names)) {
		if i > 0 {
			argv = append(argv, ":")
		}
		if len(names) > 1 || group > 0 {
			argv = append(argv, "--het-group="+strconv.Itoa(group))
		}
		if len(nodes) != len(allocation.Hosts) || len(names) > 1 { // one argument could not list all the nodes of the largest jobs
			argv = append(argv, "--nodelist="+strings.Join(names[group], ","))
		}
		// Before 23.11, Slurm copies these two requests to a step that makes none, and they do not fit one task a node.
		// A request per socket means nothing for a step, which then gets all the job's GPUs on each node.
		gpus := componentVariable(getenv, "SLURM_GPUS", group) + componentVariable(getenv, "SLURM_GPUS_PER_TASK", group)
		if strings.Trim(gpus, "0") != "" {
			argv = append(argv, "--gpus-per-socket=1")
		}
		count := strconv.Itoa(len(names[group]))
		argv = append(argv, "--nodes="+count, "--ntasks="+count, "--cpu-bind=none", "--mpi=none", "--input=none",
			"--kill-on-bad-exit=0", "--wait=0", // mpirun ends the other hosts' ranks itself, and in order
			"--export=ALL", "--chdir=/", "--job-name="+proc.AgentName, "--quiet")
		argv = append(argv, task...)
	}
	return argv
}

// srunEnviron keeps only those of Slurm's variables that srun needs to find the job. The
// others would shape the step, or change what becomes of its input and output.
func srunEnviron(env []string) []string {
	kept := strings.Fields("SLURM_JOB_ID SLURM_JOBID SLURM_HET_SIZE SLURM_CONF SLURM_CONF_SERVER SLURM_JWT SLURM_WORKING_CLUSTER SLURM_NETWORK")
	env = environ.Without(env, func(name string) bool {
		return (strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SRUN_")) && !slices.Contains(kept, name)
	})
	// These give the step all that the job has on its nodes. An older srun would refuse them as flags.
	return append(env, "SLURM_OVERLAP=1", "SLURM_EXTERNAL_LAUNCHER=1")
}

// failedTasks matches what srun says when some tasks end while the step goes on, such as
// "srun: error: n[2-3]: tasks 1-2: Exited with exit code 2".
var failedTasks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^srun: error: (\S+): tasks? [\d,-]+: `) })

// failedNodes returns the nodes whose tasks have ended, if a line from srun says that.
func failedNodes(line string) (nodes []hosts.Host) {
	if match := failedTasks().FindStringSubmatch(line); match != nil {
		nodes, _ = hosts.Slurm(match[1], "") // the silence limit is left
	}
	return nodes
}

// componentVariable returns the value of one of Slurm's variables for a component of a heterogeneous job, or for a plain job.
func componentVariable(getenv func(string) string, name string, group int) string {
	if getenv(hosts.HetVariable("SLURM_JOB_NODELIST", group)) != "" {
		return getenv(hosts.HetVariable(name, group))
	}
	return getenv(name)
}

// componentEnviron gives a node of a heterogeneous Slurm job the CPUs per task of its own component.
func componentEnviron(env []string, node hosts.Node) []string {
	own := componentVariable(environ.Getenv(env), hosts.CPUsPerTaskVariable, node.HetGroup)
	env = environ.Without(env, func(name string) bool { return name == hosts.CPUsPerTaskVariable })
	if own != "" {
		env = append(env, hosts.CPUsPerTaskVariable+"="+own)
	}
	return env
}
