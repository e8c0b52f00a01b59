package agent

import (
	"cmp"
	"debug/elf"
	"errors"
	"os"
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
	search    string // the folders in which to look for programs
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
	c.env = environ.Without(slices.Concat(job.Inherited(p), pwd, job.GlobalEnv, p.Env, job.SettingsEnv), func(name string) bool {
		return slices.Contains(notInherited, name)
	})
	c.env = lineBuffered(c.env, prefix)
	c.search = cmp.Or(environ.Getenv(c.env)("PATH"), environ.Getenv(job.Env)("PATH"))
	if p.Path != "" {
		c.search = p.Path + ":" + c.search
	}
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
	return proc.FindProgram(name, c.dir, c.search)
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

// The swap module is an audit module for the dynamic loader. It makes a program load Tutti in place of MPICH. See abi/swap.
const (
	auditVariable = "LD_AUDIT"
	swapModule    = "/tutti/swap.so" // under lib
)

// executable returns the path of the program that the command runs, or that it has valgrind run. Some of
// valgrind's tools crash at exit if the loader has an audit module, so it must not get one needlessly.
func (c Command) executable() string {
	at := 1 + slices.IndexFunc(c.argv[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
	if filepath.Base(c.path) != "valgrind" || at == 0 {
		return c.path
	}
	path, err := c.find(c.argv[at])
	if err != nil {
		return c.path // valgrind will report it
	}
	return path
}

// withSwapModule returns env with the swap module, if that is enabled and the program may need it. It removes an enclosing job's.
func withSwapModule(env []string, prefix, program string, enabled bool) ([]string, error) {
	getenv, lib := environ.Getenv(env), prefix+"/lib"
	modules := slices.DeleteFunc(filepath.SplitList(getenv(auditVariable)), func(m string) bool { return strings.HasSuffix(m, swapModule) })
	needed := enabled && mayLoadOtherMPI(program, lib, getenv("LD_LIBRARY_PATH"))
	if _, err := os.Stat(lib + swapModule); needed && err == nil { // a launcher from go install has no libraries
		if strings.Contains(lib, ":") {
			return nil, errors.New("the loader cannot be given a path with a colon, as Tutti's has: move Tutti, or use --no-swap")
		}
		modules = append(modules, lib+swapModule)
	}
	env = environ.Without(env, func(name string) bool { return name == auditVariable })
	if len(modules) > 0 {
		env = append(env, auditVariable+"="+strings.Join(modules, ":"))
	}
	return env, nil
}

// mayLoadOtherMPI reports false for a program that is static, or that finds Tutti by itself. The module would only cost those time.
func mayLoadOtherMPI(program, lib, libraryPath string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return true // a script can start anything
	}
	defer file.Close()
	needed, _ := file.ImportedLibraries()
	library := "libmpi.so.12"
	if standard := "libmpi_abi.so.1"; slices.Contains(needed, standard) {
		library = standard
	} else if !slices.Contains(needed, library) && !slices.Contains(needed, "libmpifort.so.12") {
		return len(needed) > 0
	}
	rpath, _ := file.DynString(elf.DT_RPATH)
	runpath, _ := file.DynString(elf.DT_RUNPATH)
	ours, _ := os.Stat(lib + "/" + library)
	for _, folder := range filepath.SplitList(strings.Join(slices.Concat(rpath, []string{libraryPath}, runpath), ":")) {
		if strings.Contains(folder, "$") { // such as $ORIGIN, which only the loader expands
			break
		}
		if found, err := os.Stat(folder + "/" + library); err == nil {
			return !os.SameFile(found, ours)
		}
	}
	return true
}
