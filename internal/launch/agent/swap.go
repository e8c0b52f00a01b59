package agent

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/launch/environ"
)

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
func withSwapModule(env []string, prefix, program string, enabled bool) (_ []string, err error) {
	getenv, lib := environ.Getenv(env), prefix+"/lib"
	modules := slices.DeleteFunc(filepath.SplitList(getenv(auditVariable)), func(m string) bool { return strings.HasSuffix(m, swapModule) })
	needed := false
	if enabled {
		needed, err = mayLoadOtherMPI(program, lib, getenv("LD_LIBRARY_PATH"))
		if err != nil {
			return nil, err
		}
	}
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
func mayLoadOtherMPI(program, lib, libraryPath string) (bool, error) {
	file, err := elf.Open(program)
	if err != nil {
		return true, nil // a script can start anything
	}
	defer file.Close()
	needed, _ := file.ImportedLibraries()
	if slices.Contains(needed, "libmpi.so.40") {
		return false, errors.New("it was built for Open MPI, whose binary interface is not Tutti's: " +
			"rebuild it with Tutti's mpicc or mpifort, or use a build for MPICH")
	}
	library := "libmpi.so.12"
	if standard := "libmpi_abi.so.1"; slices.Contains(needed, standard) {
		library = standard
	} else if !slices.Contains(needed, library) && !slices.Contains(needed, "libmpifort.so.12") {
		return len(needed) > 0, nil
	}
	rpath, _ := file.DynString(elf.DT_RPATH)
	runpath, _ := file.DynString(elf.DT_RUNPATH)
	ours, _ := os.Stat(lib + "/" + library)
	for _, folder := range filepath.SplitList(strings.Join(slices.Concat(rpath, []string{libraryPath}, runpath), ":")) {
		if strings.Contains(folder, "$") { // such as $ORIGIN, which only the loader expands
			break
		}
		if found, err := os.Stat(folder + "/" + library); err == nil {
			return !os.SameFile(found, ours), nil
		}
	}
	return true, nil
}
