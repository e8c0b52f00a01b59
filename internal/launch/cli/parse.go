// Package cli turns mpirun's command line into a Job. Start at Parse; options.go has the table of options.
package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Parse returns these for a command line that asks for text rather than a job.
var (
	ErrHelp    = errors.New("help was asked for")
	ErrVersion = errors.New("the version was asked for")
)

// spawnSettings are the launcher's settings that spawned jobs inherit. The ranks' settings reach those in the environment.
var spawnSettings = []string{"tag_output", "hangs", "grace", "swap", "starter", "ssh", "ssh_args", "fan_out"}

type parser struct {
	Job
	rest      []string // the arguments that have not been read
	flag      string   // the current option, as typed
	joined    []string // its value, if that came after '=' and has not been read
	current   Program
	extraArgs []string // the current program's arguments from ArgumentFlag
	flagEnv   []string // the settings that were given as flags, as variables
	badValue  error    // the first of those that does not parse; it yields to any other mistake
	err       error    // the first mistake, after which what is read does not matter
}

// Parse reads mpirun's arguments, given its environment. Options take one dash or
// two, and their value after a space or '=', since each MPI has its own habit.
func Parse(args, env []string) (*Job, error) {
	p := parser{Job: Job{Args: args, Env: env}, rest: args}
	for p.program(); len(p.rest) > 0; p.program() {
		p.rest = p.rest[1:] // the colon
	}
	if err := cmp.Or(p.err, p.badValue); err != nil {
		return nil, err
	}
	p.Warnings = append(p.Warnings, settings.Mistyped(environ.Merge(env, p.GlobalEnv))...)
	for _, program := range p.Programs {
		p.Warnings = append(p.Warnings, settings.Mistyped(program.Env)...)
	}
	return &p.Job, p.resolveSettings()
}

// program reads up to the next colon.
func (p *parser) program() {
	p.current, p.extraArgs = Program{}, nil
	for len(p.rest) > 0 && strings.HasPrefix(p.rest[0], "-") {
		word := p.rest[0]
		p.rest = p.rest[1:]
		if word == "--" {
			break
		}
		p.option(word)
	}
	end := slices.Index(p.rest, ":")
	if end < 0 {
		end = len(p.rest)
	}
	if end == 0 {
		p.mistake("no program to run: try mpirun -n 4 ./app, or mpirun --help")
	}
	p.current.Argv = slices.Concat(p.rest[:end], p.extraArgs)
	p.Programs = append(p.Programs, p.current)
	p.rest = p.rest[end:]
}

func (p *parser) option(word string) {
	parts := strings.SplitN(word, "=", 2)
	p.flag, p.joined = parts[0], parts[1:]
	name := strings.TrimPrefix(p.flag[1:], "-")
	var known []string
	for _, o := range options() {
		if slices.Contains(o.names, name) {
			o.apply(p)
			if len(p.joined) > 0 {
				p.mistake("%s takes no value, but was given %q", p.flag, p.joined[0])
			}
			return
		}
		known = append(known, o.names...)
	}
	hint := settings.Suggest(name, strings.TrimSuffix(p.flag, name), known)
	p.mistake("unknown option %s%s", p.flag, cmp.Or(hint, "; mpirun --help lists the options"))
}

// value consumes the next value of the current option.
func (p *parser) value() (text string) {
	switch {
	case len(p.joined) > 0:
		text, p.joined = p.joined[0], nil
	case len(p.rest) > 0:
		text, p.rest = p.rest[0], p.rest[1:]
	default:
		p.mistake("%s lacks a value", p.flag)
	}
	return text
}

// fail keeps an error, which may be nil, unless there has been one before.
func (p *parser) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *parser) mistake(format string, args ...any) { p.fail(fault.New(fault.Arg, format, args...)) }

// resolveSettings loads the settings. Flags override -x and -genv, which override the inherited environment.
func (p *parser) resolveSettings() (err error) {
	// Going backwards checks every program's values, and keeps those of the first.
	for _, program := range slices.Backward(p.Programs) {
		p.Settings, err = settings.Load(environ.Getenv(slices.Concat(p.Env, p.GlobalEnv, program.Env, p.flagEnv)))
		if err != nil {
			return err
		}
	}
	return nil
}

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
