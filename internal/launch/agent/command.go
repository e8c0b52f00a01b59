package agent

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// Command is what the ranks of one program have in common on this host.
type Command struct {
	path, dir string
	argv, env []string
}

// Resolve finds one of the job's programs on this host, and works out its environment.
func Resolve(job *cli.Job, p cli.Program) (c Command, err error) {
	prefix, err := proc.Prefix()
	if err != nil {
		return c, err
	}
	c.argv = p.Argv
	var pwd []string
	if p.Dir != "" {
		if err := unix.Access(p.Dir+"/.", unix.X_OK); err != nil {
			return c, fault.New(fault.Arg, "-wdir %s: %v", p.Dir, err)
		}
		c.dir, err = filepath.Abs(p.Dir)
		if err != nil {
			return c, err
		}
		pwd = []string{"PWD=" + c.dir}
	}
	c.env = environ.Without(slices.Concat(job.Env, pwd, job.GlobalEnv, p.Env, job.SettingsEnv), func(name string) bool {
		return slices.Contains(notInherited, name)
	})
	c.env = lineBuffered(c.env, prefix)
	c.path, err = c.find(p.Argv[0])
	if err != nil {
		return c, err
	}
	c.env, err = withSwapModule(c.env, prefix, c.executable(), job.Settings.Swap)
	if err != nil {
		return c, &proc.StartError{Program: p.Argv[0], Cause: err}
	}
	return c, nil
}

func (c Command) find(name string) (string, error) {
	return proc.FindProgram(name, c.dir, environ.Getenv(c.env)("PATH"))
}

// pythonFolder, under the prefix, has a module that sets Python to line buffering. With
// PYTHONUNBUFFERED instead, Python would drop the rest of a write that a signal interrupts.
const pythonFolder = "/lib/tutti/python"

// lineBuffered returns env with what makes gfortran's runtime and Python write each line at once. They
// would otherwise keep output back, since it goes to a pipe. The library does the same for C's stdio.
func lineBuffered(env []string, prefix string) []string {
	folders := filepath.SplitList(environ.Getenv(env)("PYTHONPATH"))
	folders = slices.DeleteFunc(folders, func(folder string) bool { return strings.HasSuffix(folder, pythonFolder) }) // an enclosing job's
	path := strings.Join(slices.Insert(folders, 0, prefix+pythonFolder), ":")
	return environ.Merge([]string{"GFORTRAN_UNBUFFERED_PRECONNECTED=y"}, env, []string{"PYTHONPATH=" + path})
}

// The variables in which MPICH, Open MPI and MVAPICH tell a rank who it is. Scripts read them, for example to choose a GPU.
var (
	rankNames      = []string{pmi.RankVariable, "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK"}
	sizeNames      = []string{pmi.SizeVariable, "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"}
	localRankNames = []string{"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_RANK"}
	localSizeNames = []string{"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"}
)

// notInherited lists the variables that a rank does not inherit. If mpirun has them, they describe the rank that ran mpirun.
var notInherited = slices.Concat(pmi.Variables, []string{pmi.TakenVariable}, rankNames, sizeNames, localRankNames, localSizeNames)

// rankVariables returns the variables that identify the host's rank at an index.
func rankVariables(share pmi.Share, index int) (env []string) {
	set := func(names []string, value int) {
		for _, name := range names {
			env = append(env, name+"="+strconv.Itoa(value))
		}
	}
	set(rankNames, share.Ranks[index])
	set(sizeNames, share.Size)
	set(localRankNames, index)
	set(localSizeNames, len(share.Ranks))
	return env
}
