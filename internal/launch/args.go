package launch

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Parse returns these for a command line that asks for text rather than a job.
var (
	ErrHelp    = errors.New("help was asked for")
	ErrVersion = errors.New("the version was asked for")
)

// Job is what a command line asks for.
type Job struct {
	args     []string
	programs []program
	perNode  int // ranks on each machine, or 0 if not given
	dryRun   bool
	values   settings.Values
	notes    []string // warnings
	heirloom []string // the flags that spawned jobs get too
	above    *parents // nil unless this is one

	// Environments, as NAME=VALUE. Later entries win, in this order.
	inherited, global []string // then the program's own
	flagged           []string // settings for the ranks, from flags
}

// program is one of the parts of a command line between colons.
type program struct {
	argv  []string
	words []string // further arguments, which may be colons
	ranks int      // 0 if not given
	dir   string
	env   []string

	hosts    []hosts.Host // from -host
	hostFile string
}

type parser struct {
	Job
	rest    []string
	flag    string   // the option in hand, as typed
	joined  []string // its value, if that came after '='
	current program
	choices []choice
}

// choice is a setting given on the command line.
type choice struct {
	setting      *settings.Setting
	source, text string
}

// Parse reads mpirun's arguments. Options take one dash or two, and their value
// after a space or '=', since each MPI has its own habit.
func Parse(args, environ []string) (*Job, error) {
	p := parser{Job: Job{args: args, inherited: environ}, rest: args}
	for {
		if err := p.program(); err != nil {
			return nil, err
		}
		if len(p.rest) == 0 {
			break
		}
		p.rest = p.rest[1:] // the colon
	}
	p.notes = append(p.notes, settings.Mistyped(merge(environ, p.global))...)
	for _, program := range p.programs {
		p.notes = append(p.notes, settings.Mistyped(program.env)...)
	}
	return &p.Job, p.resolveSettings()
}

func (p *parser) program() error {
	p.current = program{}
	for len(p.rest) > 0 && strings.HasPrefix(p.rest[0], "-") {
		word := p.rest[0]
		p.rest = p.rest[1:]
		if word == "--" {
			break
		}
		if err := p.option(word); err != nil {
			return err
		}
	}
	end := slices.Index(p.rest, ":")
	if end < 0 {
		end = len(p.rest)
	}
	if end == 0 {
		return fault.New(fault.Arg, "no program to run: try mpirun -n 4 ./app, or mpirun --help")
	}
	p.current.argv, p.rest = slices.Concat(p.rest[:end], p.current.words), p.rest[end:]
	p.programs = append(p.programs, p.current)
	return nil
}

func (p *parser) option(word string) error {
	parts := strings.SplitN(word, "=", 2)
	p.flag, p.joined = parts[0], parts[1:]
	name := strings.TrimPrefix(p.flag[1:], "-")
	var known []string
	for _, o := range options() {
		if slices.Contains(o.names, name) {
			err := o.apply(p)
			if err == nil && len(p.joined) > 0 {
				err = fault.New(fault.Arg, "%s takes no value, but was given %q", p.flag, p.joined[0])
			}
			return err
		}
		known = append(known, o.names...)
	}
	hint := settings.Suggest(name, strings.TrimSuffix(p.flag, name), known)
	return fault.New(fault.Arg, "unknown option %s%s", p.flag, cmp.Or(hint, "; mpirun --help lists the options"))
}

// value takes the next value of the option in hand.
func (p *parser) value() (text string, err error) {
	switch {
	case len(p.joined) > 0:
		text, p.joined = p.joined[0], nil
	case len(p.rest) > 0:
		text, p.rest = p.rest[0], p.rest[1:]
	default:
		err = fault.New(fault.Arg, "%s lacks a value", p.flag)
	}
	return text, err
}

// resolveSettings lays the flags over the environment, which -x and -genv have a part in.
func (p *parser) resolveSettings() (err error) {
	var chosen []string
	for _, c := range p.choices {
		if err := c.setting.Set(&p.values, c.source, c.text); err != nil {
			return err
		}
		entry := c.setting.Variable() + "=" + c.text
		chosen = append(chosen, entry)
		if c.setting.Scope == settings.Ranks {
			p.flagged = append(p.flagged, entry)
		} else if slices.Contains(passedOn, c.setting.Name) {
			p.heirloom = append(p.heirloom, "--"+c.setting.Flag()+"="+c.text)
		}
	}
	// Backwards, so that every program's values are checked and the first's are kept.
	for _, program := range slices.Backward(p.programs) {
		p.values, err = settings.Load(lookup(slices.Concat(p.inherited, p.global, program.env, chosen)))
		if err != nil {
			return err
		}
	}
	return nil
}
