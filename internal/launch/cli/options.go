package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/settings"
)

type option struct {
	names     []string // without dashes; --help shows the first
	arg, help string   // an option without help is another MPI's, and is left out of --help
	apply     func(*parser) error
}

// settingSpellings has other MPIs' names for the flags that come from the table of settings.
var settingSpellings = map[string][]string{
	"tag_output":    {"l", "prepend-rank"},
	"universe_size": {"usize"},
	"bind_to":       {"binding"},
	"interfaces":    {"iface"},
	"ssh":           {"launcher-exec", "bootstrap-exec"},
}

// ArgumentFlag is the option that gives a spawned program its next argument, which may then be a colon.
const ArgumentFlag = "tutti-argument"

func options() []option {
	names := strings.Fields
	list := []option{
		{names("n np c"), "N", "run N ranks of the program", func(p *parser) error { return p.count(&p.current.Ranks) }},
		{names("host hosts H"), "A[:N],B...", "run this program on these hosts, which have N slots", (*parser).hosts},
		{names("hostfile machinefile f"), "FILE", "take the hosts from a file", func(p *parser) (err error) {
			p.current.HostFile, err = p.value()
			if err == nil && p.current.HostFile == "" {
				err = fault.New(fault.Arg, "%s names no file", p.flag)
			}
			return err
		}},
		{names("npernode ppn N perhost"), "N", "run N ranks on each host", func(p *parser) error { return p.count(&p.PerNode) }},
		{names("dry-run"), "", "print the host of each rank, and start nothing", func(p *parser) error { p.DryRun = true; return nil }},
		{names("x"), "NAME[=VALUE]", "set a variable; before the first program, for all of them", (*parser).export},
		{names("env"), "NAME VALUE", "set a variable for this program", func(p *parser) error { return p.variable(&p.current.Env) }},
		{names("genv"), "NAME VALUE", "set a variable for every program", func(p *parser) error { return p.variable(&p.GlobalEnv) }},
		{names("wdir wd"), "DIR", "run this program in DIR", func(p *parser) (err error) { p.current.Dir, err = p.value(); return err }},
		{names("mca gmca"), "NAME VALUE", "change a setting, in Open MPI's way", (*parser).mca},
	}
	for i := range settings.Table {
		if s := &settings.Table[i]; s.Flag() != "" {
			spellings := append([]string{s.Flag()}, settingSpellings[s.Name]...)
			list = append(list, option{spellings, s.Arg, s.Help + " (default " + cmp.Or(s.Default, "none") + ")", func(p *parser) error { return p.setting(s) }})
		}
	}
	return append(list, []option{
		{names("version V"), "", "print Tutti's version", func(*parser) error { return ErrVersion }},
		{names("help h"), "", "print this text", func(*parser) error { return ErrHelp }},
		{names: names("no-swap"), apply: func(p *parser) error { return p.assign("swap", "off") }},
		{names: names(ArgumentFlag), apply: func(p *parser) error {
			word, err := p.value()
			p.extraArgs = append(p.extraArgs, word)
			return err
		}},
		{names: names("bynode"), apply: func(p *parser) error { return p.assign("map_by", "node") }},
		{names: names("pernode"), apply: func(p *parser) error { p.PerNode = 1; return nil }},
		{names: names("launcher bootstrap"), apply: func(p *parser) error {
			text, err := p.value()
			if _, known := settings.Starters[text]; known || err != nil {
				return cmp.Or(err, p.assign("starter", text))
			}
			p.joined = []string{text}
			return ignore(1)(p)
		}},
		// Tutti always does what these ask for.
		{names: names("oversubscribe allow-run-as-root genvall envall"), apply: func(*parser) error { return nil }},
		{names: names("enable-x disable-x print-all-exitcodes use-hwthread-cpus"), apply: ignore(0)},
		{names: names("prefix genvlist envlist"), apply: ignore(1)},
		{names: names("prtemca pmixmca"), apply: ignore(2)},
	}...)
}

// Help returns the text of mpirun --help.
func Help(command string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage: %s [options] program [arguments] [: [options] program [arguments]]...\n\n", command)
	b.WriteString("Runs an MPI job, on this machine or on several. Options take one dash or two.\n\n")
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, o := range options() {
		dashes := "--"
		if len(o.names[0]) == 1 {
			dashes = "-"
		}
		if o.help != "" {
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
	*into, err = strconv.Atoi(text)
	if err != nil || *into < 1 || *into > hosts.MaxRanks {
		return fault.New(fault.Arg, "%s is %q: want a number of ranks from 1 to %d", p.flag, text, hosts.MaxRanks)
	}
	return nil
}

func (p *parser) setting(s *settings.Setting) (err error) {
	text := "on"
	// Only these two words can follow a switch: "true" and "yes" are programs.
	if s.Arg != "" || len(p.joined) > 0 || len(p.rest) > 0 && (p.rest[0] == "on" || p.rest[0] == "off") {
		text, err = p.value()
	}
	p.assignments = append(p.assignments, assignment{s, p.flag, text})
	return err
}

// assign changes a setting, for an option that is another way to write it.
func (p *parser) assign(name, text string) error {
	i := slices.IndexFunc(settings.Table, func(s settings.Setting) bool { return s.Name == name })
	p.assignments = append(p.assignments, assignment{&settings.Table[i], p.flag, text})
	return nil
}

func (p *parser) mca() error {
	name, _ := p.value()
	value, err := p.value()
	if err != nil {
		return err
	}
	s, text, err := settings.MCA(name, value)
	if s != nil {
		p.assignments = append(p.assignments, assignment{s, p.flag + " " + name, text})
	} else if text != "" {
		p.Warnings = append(p.Warnings, text)
	}
	return err
}

// variable reads NAME VALUE or NAME=VALUE, and appends it to env.
func (p *parser) variable(env *[]string) error {
	entry, err := p.value()
	if err == nil && !strings.Contains(entry, "=") {
		var value string
		value, err = p.value()
		entry += "=" + value
	}
	if err == nil && environ.Name(entry) == "" {
		err = fault.New(fault.Arg, "%s %s names no variable", p.flag, entry)
	}
	*env = append(*env, entry)
	return err
}

// export reads -x. Given only a name, it copies a variable that other hosts would otherwise keep their own value of.
func (p *parser) export() error {
	entry, err := p.value()
	anyLogin := environ.Login{Srun: true, OtherUser: true}
	if value := environ.Getenv(p.Env)(entry); value != "" && anyLogin.HostSpecific(entry) {
		entry += "=" + value
	}
	if err != nil || !strings.Contains(entry, "=") {
		return err // ranks inherit every other variable anyway
	}
	p.joined = []string{entry}
	if len(p.Programs) == 0 {
		return p.variable(&p.GlobalEnv)
	}
	return p.variable(&p.current.Env)
}

func (p *parser) hosts() error {
	text, err := p.value()
	if err != nil {
		return err
	}
	list, err := hosts.ParseList(text)
	p.current.Hosts = append(p.current.Hosts, list...)
	return err
}

// ignore returns the handler for another MPI's option that has that many values, and means nothing here.
func ignore(values int) func(*parser) error {
	return func(p *parser) error {
		words := []string{p.flag}
		for range values {
			text, err := p.value()
			if err != nil {
				return err
			}
			words = append(words, text)
		}
		p.Warnings = append(p.Warnings, "ignoring "+strings.Join(words, " ")+": Tutti has no such option")
		return nil
	}
}
