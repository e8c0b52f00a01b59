package launch

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// maxRanks is the most processes that Linux can number.
const maxRanks = 1 << 22

type option struct {
	names     []string // without dashes; --help shows the first
	arg, help string   // no help: another MPI's spelling, left out of --help
	apply     func(*parser) error
}

// Other MPIs' spellings of the flags that come from the table of settings.
var settingSpellings = map[string][]string{
	"tag_output": {"l", "prepend-rank"},
	"bind_to":    {"binding"},
}

func options() []option {
	names := strings.Fields
	list := []option{
		{names("n np c"), "N", "run N ranks of the program", func(p *parser) error { return p.count(&p.current.ranks) }},
		{names("x"), "NAME[=VALUE]", "set a variable; before the first program, for all of them", (*parser).export},
		{names("env"), "NAME VALUE", "set a variable for this program", func(p *parser) error { return p.variable(&p.current.env) }},
		{names("genv"), "NAME VALUE", "set a variable for every program", func(p *parser) error { return p.variable(&p.global) }},
		{names("wdir wd"), "DIR", "run this program in DIR", func(p *parser) (err error) { p.current.dir, err = p.value(); return err }},
		{names("mca gmca"), "NAME VALUE", "change a setting, in Open MPI's way", (*parser).mca},
	}
	for i := range settings.Table {
		if s := &settings.Table[i]; s.Flag() != "" {
			spellings := append([]string{s.Flag()}, settingSpellings[s.Name]...)
			list = append(list, option{spellings, s.Arg, s.Help + " (default " + s.Default + ")", func(p *parser) error { return p.setting(s) }})
		}
	}
	return append(list, []option{
		{names("version V"), "", "print Tutti's version", func(*parser) error { return ErrVersion }},
		{names("help h"), "", "print this text", func(*parser) error { return ErrHelp }},
		{names: names("no-swap"), apply: func(p *parser) error {
			swap := slices.IndexFunc(settings.Table, func(s settings.Setting) bool { return s.Name == "swap" })
			p.choices = append(p.choices, choice{&settings.Table[swap], p.flag, "off"})
			return nil
		}},
		{names: names("ppn N npernode"), apply: func(p *parser) error { return p.count(&p.perNode) }},
		{names: names("host hosts H"), apply: (*parser).hosts},
		{names: names("hostfile machinefile f"), apply: func(p *parser) error {
			return fault.New(fault.Arg, "%s: Tutti runs ranks on this machine only: drop the option and give -n", p.flag)
		}},
		// What these ask for is always so.
		{names: names("oversubscribe allow-run-as-root genvall envall"), apply: func(*parser) error { return nil }},
		{names: names("enable-x disable-x print-all-exitcodes use-hwthread-cpus"), apply: passOver(0)},
		{names: names("launcher bootstrap iface prefix genvlist envlist"), apply: passOver(1)},
		{names: names("prtemca pmixmca"), apply: passOver(2)},
	}...)
}

// Help returns the text of mpirun --help.
func Help(command string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage: %s [options] program [arguments] [: [options] program [arguments]]...\n\n", command)
	b.WriteString("Runs an MPI job on this machine. Options take one dash or two.\n\n")
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, o := range options() {
		if dashes := "--"; o.help != "" {
			if len(o.names[0]) == 1 {
				dashes = "-"
			}
			fmt.Fprintf(w, "  %s%s %s\t%s\n", dashes, o.names[0], o.arg, o.help)
		}
	}
	w.Flush()
	b.WriteString("\nTurn a switch off like this: --placement=off\n")
	return b.String()
}

func (p *parser) count(into *int) error {
	text, err := p.value()
	if err != nil {
		return err
	}
	if *into, err = strconv.Atoi(text); err != nil || *into < 1 || *into > maxRanks {
		return fault.New(fault.Arg, "%s is %q: want a number of ranks from 1 to %d", p.flag, text, maxRanks)
	}
	return nil
}

func (p *parser) setting(s *settings.Setting) (err error) {
	text := "on"
	// Only these two words can follow a switch: "true" and "yes" are programs.
	if s.Arg != "" || len(p.joined) > 0 || len(p.rest) > 0 && (p.rest[0] == "on" || p.rest[0] == "off") {
		text, err = p.value()
	}
	p.choices = append(p.choices, choice{s, p.flag, text})
	return err
}

func (p *parser) mca() error {
	name, _ := p.value()
	value, err := p.value()
	if err != nil {
		return err
	}
	s, text, err := settings.MCA(name, value)
	if s != nil {
		p.choices = append(p.choices, choice{s, p.flag + " " + name, text})
	} else if text != "" {
		p.notes = append(p.notes, text)
	}
	return err
}

// variable takes NAME VALUE or NAME=VALUE.
func (p *parser) variable(env *[]string) error {
	entry, err := p.value()
	if err == nil && !strings.Contains(entry, "=") {
		var value string
		value, err = p.value()
		entry += "=" + value
	}
	if err == nil && nameOf(entry) == "" {
		err = fault.New(fault.Arg, "%s %s names no variable", p.flag, entry)
	}
	*env = append(*env, entry)
	return err
}

func (p *parser) export() error {
	entry, err := p.value()
	if err != nil || !strings.Contains(entry, "=") {
		return err // ranks inherit every variable anyway
	}
	p.joined = []string{entry}
	if len(p.programs) == 0 {
		return p.variable(&p.global)
	}
	return p.variable(&p.current.env)
}

// hosts accepts a list that names only this machine, and counts its slots.
func (p *parser) hosts() error {
	list, err := p.value()
	if err != nil {
		return err
	}
	self, _ := os.Hostname()
	short, _, _ := strings.Cut(self, ".")
	total := 0
	for entry := range strings.SplitSeq(list, ",") {
		host, text, counted := strings.Cut(entry, ":")
		if !slices.Contains([]string{"localhost", "127.0.0.1", self, short}, host) {
			return fault.New(fault.Arg, "%s names %q, but Tutti runs ranks on this machine only", p.flag, host)
		}
		slots := 1
		if counted {
			p.joined = []string{text}
			if err := p.count(&slots); err != nil {
				return err
			}
		}
		total += slots
	}
	p.current.slots = total
	return nil
}

// passOver accepts another MPI's option, with so many values, that means nothing here.
func passOver(values int) func(*parser) error {
	return func(p *parser) error {
		words := []string{p.flag}
		for range values {
			text, err := p.value()
			if err != nil {
				return err
			}
			words = append(words, text)
		}
		p.notes = append(p.notes, "ignoring "+strings.Join(words, " ")+": Tutti has no such option")
		return nil
	}
}
