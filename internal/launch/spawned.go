package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/spawn"
)

// Spawned is the main function of the launcher that a rank runs for MPI_Comm_spawn. It
// does what mpirun does, but reports to its parent job rather than to the user.
func Spawned(args []string) int {
	programs, err := spawn.Decode(args)
	if err != nil {
		return Report(err)
	}
	closeInherited()
	parent := connectParent()
	var status int
	job, err := spawnedJob(parent, programs)
	if err == nil {
		status, err = run(job, parent)
	}
	if err != nil {
		status = proc.StatusOf(err)
	}
	parent.reportEnd(status, err)
	return status
}

// closeInherited closes the spawning rank's own files, whose readers may be waiting for their end.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc they stay open
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if fd > spawn.StartupFD && proc.Inheritable(fd) {
			unix.Close(fd)
		}
	}
	unix.CloseOnExec(spawn.ParentFD)
	unix.CloseOnExec(spawn.StartupFD)
}

// spawnedJob registers with the parent job, and parses the command line that mpirun would get for the programs.
func spawnedJob(parent *parentJob, programs []spawn.Program) (*cli.Job, error) {
	flags, err := parent.register()
	if err != nil {
		return nil, err
	}
	// What the environment says of these settings is meant for the root job.
	args := append([]string{"--profile=", "--trace=", "--timeout=0", "--bind-to=none", "--map-by=slot"}, flags...)
	for i, p := range programs {
		if p.Host == "" && p.HostFile == "" {
			p.Host, err = parent.takeSlots(p.Count)
			if err != nil {
				return nil, err
			}
		}
		part, err := programArguments(p)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			args = append(args, ":")
		}
		args = append(args, part...)
	}
	return cli.Parse(args, os.Environ())
}

// programArguments returns one program's part of that command line.
func programArguments(p spawn.Program) ([]string, error) {
	args := []string{"-n", strconv.Itoa(p.Count)}
	add := func(flag, value string) {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	add("-host", p.Host)
	add("-hostfile", p.HostFile)
	add("-wdir", p.Dir)
	for entry := range strings.SplitSeq(p.Env, "\n") {
		if entry != "" && !strings.Contains(entry, "=") {
			return nil, fmt.Errorf("the env hint has the line %q: want NAME=VALUE", entry)
		}
		add("-env", entry)
	}
	for _, word := range p.Args {
		args = append(args, "--"+cli.ArgumentFlag, word)
	}
	for _, folder := range filepath.SplitList(p.Path) {
		if file, err := filepath.Abs(filepath.Join(folder, p.Command)); err == nil && !filepath.IsAbs(p.Command) {
			if _, err := proc.FindProgram(file, "", ""); err == nil {
				return append(args, "--", file), nil
			}
		}
	}
	return append(args, "--", p.Command), nil
}
