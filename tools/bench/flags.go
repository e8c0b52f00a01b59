package main

import (
	"errors"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/settings"
	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

// options are what the command line asks for.
type options struct {
	measure.Config
	json, html string
	tunerOnly  bool
	mpirun     []string
}

func (o *options) flags() *pflag.FlagSet {
	o.Config = measure.Defaults()
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SortFlags = false
	set.StringSliceVar(&o.Ops, "ops", o.Ops, "measure the operations in this `LIST`")
	set.Var((*size)(&o.Min), "min", "the smallest size")
	set.Var((*size)(&o.Max), "max", "the largest size")
	set.IntVar(&o.Step, "step", o.Step, "make each size `N` times the last")
	set.IntVar(&o.Repeats, "repeats", o.Repeats, "report the median of `N` samples")
	set.DurationVar(&o.Batch, "time", o.Batch, "the `TIME` that one sample lasts")
	set.BoolVar(&o.tunerOnly, "tuner-only", false, "do not run every algorithm beside the tuner's choice")
	set.StringVar(&o.json, "json", "", "write every figure to `FILE`")
	set.StringVar(&o.html, "html", "", "write a page of plots to `FILE`")
	return set
}

func help() string {
	return "Usage: tutti bench [options] [mpirun's options]\n\n" +
		"Times point to point and the collectives, checks their data, and flags what is slower than it should be.\n\n" +
		new(options).flags().FlagUsages() + "\nmpirun --help lists the options for ranks, hosts and settings, such as -n and --hostfile.\n"
}

// parse takes the bench's own flags from wherever they are, and leaves the rest to mpirun.
// Like mpirun's, they take one dash or two.
func parse(args []string) (o options, err error) {
	set := o.flags()
	var own []string
	for i := 0; i < len(args); i++ {
		word := strings.TrimLeft(args[i], "-")
		name, _, joined := strings.Cut(word, "=")
		flag := set.Lookup(name)
		if flag == nil || word == args[i] {
			o.mpirun = append(o.mpirun, args[i])
			continue
		}
		own = append(own, "--"+word)
		if !joined && flag.NoOptDefVal == "" && i+1 < len(args) {
			i++
			own = append(own, args[i])
		}
	}
	if err := set.Parse(own); err != nil {
		return o, fault.New(fault.Arg, "%v", err)
	}
	// Valid options of mpirun's fail to parse with the same error as no options: the program is missing.
	_, lacksProgram := cli.Parse(nil, nil)
	switch _, err := cli.Parse(o.mpirun, os.Environ()); {
	case err == nil:
		return o, fault.New(fault.Arg, "tutti bench takes only options, but %q has a word that belongs to none", strings.Join(o.mpirun, " "))
	case err.Error() != lacksProgram.Error() && !errors.Is(err, cli.ErrVersion):
		return o, err
	}
	o.Algorithms = !o.tunerOnly
	return o, o.Check()
}

// size is a flag's value in bytes.
type size int

func (s *size) Type() string   { return "SIZE" }
func (s *size) String() string { return humanize.IBytes(uint64(*s)) }

func (s *size) Set(text string) error {
	bytes, err := settings.ParseBytes(text)
	*s = size(bytes)
	return err
}
