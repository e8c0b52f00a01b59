// Package cli turns mpirun's command line into a Job. Start at Parse; options.go has the table of options.
package cli

import (
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Job is what a command line asks for.
type Job struct {
	Args       []string // the command line itself, which each agent parses again
	Programs   []Program
	PerNode    int // ranks on each host, or 0 if not given
	DryRun     bool
	Settings   settings.Values
	Warnings   []string
	SpawnFlags []string // the flags that also apply to the jobs that this one spawns

	// A rank's environment is Env, then GlobalEnv, then its Program's Env, then SettingsEnv. Later entries win.
	Env         []string // what mpirun inherited
	GlobalEnv   []string // from -genv and -x
	SettingsEnv []string // the ranks' settings that were given as flags
}

// Program is one of the parts of a command line between colons.
type Program struct {
	Argv     []string
	Ranks    int // 0 if not given
	Dir      string
	Env      []string
	Hosts    []hosts.Host // from -host
	HostFile string
}

// Recorded reports whether the job writes a profile or a trace.
func (j *Job) Recorded() bool { return j.Settings.Profile != "" || j.Settings.Trace != "" }
