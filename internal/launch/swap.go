package launch

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	auditVariable = "LD_AUDIT"
	swapModule    = "/tutti/swap.so" // under lib; see abi/swap
)

// Prefix returns the directory that holds bin, include and lib, wherever it has been moved to.
func Prefix() (string, error) {
	self, err := os.Executable()
	return filepath.Dir(filepath.Dir(self)), err
}

// throughValgrind returns the path of the program that a rank runs, or that it has valgrind run.
// Some of valgrind's tools crash at exit if the loader has an audit module, so that is best left out.
func throughValgrind(rank process) string {
	at := 1 + slices.IndexFunc(rank.argv[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
	if filepath.Base(rank.path) != "valgrind" || at == 0 {
		return rank.path
	}
	path, err := findProgram(rank.argv[at], rank.dir, lookup(rank.env)("PATH"))
	if err != nil {
		return rank.path // valgrind says so
	}
	return path
}

// swap returns env with the module that makes a program load Tutti in place of
// MPICH, if the program may need it, and without one that an enclosing job has left.
func swap(program string, env []string, wanted bool) ([]string, error) {
	prefix, err := Prefix()
	if err != nil {
		return nil, err
	}
	getenv, lib := lookup(env), prefix+"/lib"
	modules := slices.DeleteFunc(filepath.SplitList(getenv(auditVariable)), func(m string) bool { return strings.HasSuffix(m, swapModule) })
	if wanted {
		wanted, err = mayLoadAnother(program, lib, getenv("LD_LIBRARY_PATH"))
		if err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(lib + swapModule); wanted && err == nil { // a launcher from go install has no libraries
		if strings.Contains(lib, ":") {
			return nil, errors.New("the loader cannot be given a path with a colon, as Tutti's has: move Tutti, or use --no-swap")
		}
		modules = append(modules, lib+swapModule)
	}
	env = slices.DeleteFunc(env, func(entry string) bool { return nameOf(entry) == auditVariable })
	if len(modules) > 0 {
		env = append(env, auditVariable+"="+strings.Join(modules, ":"))
	}
	return env, nil
}

// mayLoadAnother reports false for a program that is static, or that finds Tutti by
// itself. The module would only cost those time.
func mayLoadAnother(program, lib, libraryPath string) (bool, error) {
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
	before, _ := file.DynString(elf.DT_RPATH)
	after, _ := file.DynString(elf.DT_RUNPATH)
	ours, _ := os.Stat(lib + "/" + library)
	for _, folder := range filepath.SplitList(strings.Join(slices.Concat(before, []string{libraryPath}, after), ":")) {
		if strings.Contains(folder, "$") {
			break
		}
		if found, err := os.Stat(folder + "/" + library); err == nil {
			return !os.SameFile(found, ours), nil
		}
	}
	return true, nil
}
