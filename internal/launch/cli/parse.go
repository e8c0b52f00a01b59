// Package cli turns mpirun's command line into a Job. Start at Parse; options.go has the table of options.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Parse returns these for a command line that asks for text rather than a job.
var (
	ErrHelp    = errors.New("help was asked for")
	ErrVersion = errors.New("the version was asked for")
)

type parser struct {
	Job
	options   []Option // at first only Tutti's own, which spares most launches from building the rest
	rest      []string // the arguments that have not been read, which are the end of Args
	flag      string   // the current option, as typed
	flagAt    int      // its index in Args
	joined    []string // its value, if that came after '=' and has not been read
	values    []string // those that have been read
	current   Program
	extraArgs []string // the current program's arguments from ArgumentFlag
	flagEnv   []string // the settings that were given as flags, as variables
	badValue  error    // the first of those that does not parse; it yields to any other mistake
	err       error    // the first mistake, after which what is read does not matter

	appFile string // that is yet to be read
	line    string // the current line of it, as FILE:N
	dir     string // the working directory for its lines

	// These take effect when all has been read.
	lists                         []string // warnings about -genvlist, which hold if no -genvnone comes
	remaps                        []func(*settings.Mapping)
	bindPackages, quiet           bool
	stdinGiven                    bool
	copyTo                        string
	copyToFolder, noCopy, noJobID bool
}

// Parse reads mpirun's arguments, given its environment. Options take one dash or
// two, and their value after a space or '=', since each MPI has its own habit.
func Parse(args, env []string) (*Job, error) {
	p := parser{Job: Job{Args: args, Env: env, GDB: -1}, options: ownOptions(), rest: args, flag: "OMPI_MCA_" + envListParameter}
	p.exportList(environ.Getenv(env)(p.flag))
	for p.program(); len(p.rest) > 0 && p.err == nil; p.program() {
		if p.rest[0] == ":" {
			p.rest = p.rest[1:]
		}
	}
	p.line = ""
	if err := cmp.Or(p.err, p.badValue); err != nil {
		return nil, err
	}
	if err := p.resolveSettings(); err != nil {
		return nil, err
	}
	p.resolveOutput()
	p.resolveDebugger()
	if !slices.ContainsFunc(p.Programs, p.inheritsNone) {
		p.Warnings = append(p.Warnings, p.lists...)
	}
	shared := environ.Merge(env, p.GlobalEnv)
	p.Warnings = slices.Concat(p.Warnings, settings.Mistyped(shared), settings.Unusable(shared))
	for _, program := range p.Programs {
		p.Warnings = slices.Concat(p.Warnings, settings.Mistyped(program.Env), settings.Unusable(program.Env))
	}
	if p.quiet {
		p.Warnings = nil
	}
	return &p.Job, cmp.Or(p.err, p.readRankFile())
}

// program reads up to the next colon, or the next line of an app file.
func (p *parser) program() {
	p.current, p.extraArgs = Program{Dir: p.dir}, nil
	p.readOptions()
	if p.appFile != "" {
		p.readAppFile()
		p.readOptions()
	}
	end := slices.IndexFunc(p.rest, func(word string) bool { return word == ":" || p.endsLine(word) })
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

func (p *parser) endsLine(word string) bool { return p.line != "" && startsLine(word) }

func (p *parser) readOptions() {
	for len(p.rest) > 0 && strings.HasPrefix(p.rest[0], "-") {
		word := p.rest[0]
		p.flagAt, p.rest = len(p.Args)-len(p.rest), p.rest[1:]
		if word == "--" {
			return
		}
		p.option(word)
	}
}

func (p *parser) option(word string) {
	parts := strings.SplitN(word, "=", 2)
	p.flag, p.joined = parts[0], parts[1:]
	name := strings.TrimPrefix(p.flag[1:], "-")
	if o := p.find(name); o != nil {
		p.act(o)
		if len(p.joined) > 0 {
			p.mistake("%s takes no value, but was given %q", p.flag, p.joined[0])
		}
		return
	}
	var known []string
	for _, o := range p.options {
		if o.Kind < Refused {
			known = append(known, o.Names...)
		}
	}
	hint := settings.Suggest(name, strings.TrimSuffix(p.flag, name), known)
	p.mistake("unknown option %s%s", p.flag, cmp.Or(hint, "; mpirun --help lists the options"))
}

func (p *parser) find(name string) *Option {
	if i := slices.IndexFunc(p.options, func(o Option) bool { return slices.Contains(o.Names, name) }); i >= 0 {
		return &p.options[i]
	}
	if p.options[len(p.options)-1].Kind == Own {
		p.options = Options()
		return p.find(name)
	}
	return nil
}

// act does what the table says for the current option.
func (p *parser) act(o *Option) {
	p.values = nil
	switch o.Kind {
	case Redundant, Ignored:
		for range strings.Fields(o.Arg) {
			p.value()
		}
		if o.Kind == Ignored {
			p.warnIgnored(o.Help)
		}
	case Refused:
		if o.Choices != nil && slices.Contains(o.Choices, p.value()) {
			p.warnIgnored("Tutti does that anyway")
		} else {
			p.mistake("%s is not supported: %s", p.typed(), o.Help)
		}
	default:
		o.apply(p)
	}
}

// value consumes the next value of the current option.
func (p *parser) value() (text string) {
	switch {
	case len(p.joined) > 0:
		text, p.joined = p.joined[0], nil
	case len(p.rest) > 0 && !p.endsLine(p.rest[0]):
		text, p.rest = p.rest[0], p.rest[1:]
	default:
		p.mistake("%s lacks a value", p.flag)
	}
	p.values = append(p.values, text)
	return text
}

// typed returns the current option, with the values that have been read.
func (p *parser) typed() string { return strings.Join(append([]string{p.flag}, p.values...), " ") }

func (p *parser) warnIgnored(why string) {
	p.Warnings = append(p.Warnings, "ignoring "+p.typed()+": "+why)
}

// fail keeps an error, which may be nil, unless there has been one before.
func (p *parser) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *parser) mistake(format string, args ...any) {
	p.fail(p.located(fault.New(fault.Arg, format, args...)))
}

// located adds the current line of the app file, if there is one, to an error that may be nil.
func (p *parser) located(err error) error {
	if err == nil || p.line == "" {
		return err
	}
	return fmt.Errorf("%s: %w", p.line, err)
}

// resolveSettings loads the settings. Flags override -x and -genv, which override the inherited environment.
func (p *parser) resolveSettings() (err error) {
	if flags, _ := settings.Load(environ.Index(p.flagEnv)); flags.CheckLeaks { // any error comes again below
		p.assign("check", "on")
	}
	var getenv func(string) string
	// Going backwards checks every program's values, and keeps those of the first.
	for _, program := range slices.Backward(p.Programs) {
		getenv = environ.Index(slices.Concat(p.Env, p.GlobalEnv, program.Env, p.flagEnv))
		p.Settings, err = settings.Load(getenv)
		if err != nil {
			return err
		}
	}
	for _, change := range p.remaps {
		change(&p.Settings.MapBy)
	}
	if _, source := settings.Named("bind_to").Lookup(getenv); p.bindPackages && source == "" && p.Settings.MapBy.PE == 0 {
		p.Settings.BindTo.Level = settings.Package
	}
	ranks := 0 // as far as they are known yet
	for _, program := range p.Programs {
		ranks += program.Ranks
	}
	return p.Settings.CheckFaultTolerance(ranks)
}
