package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/settings"
)

type option struct {
	names     []string // without dashes; --help shows the first
	arg, help string   // an option without help is another MPI's, and is left out of --help
	apply     func(*parser)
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
		{names("n np c"), "N", "run N ranks of the program", func(p *parser) { p.count(&p.current.Ranks) }},
		{names("host hosts H"), "A[:N],B...", "run this program on these hosts, which have N slots", (*parser).hosts},
		{names("hostfile machinefile f"), "FILE", "take the hosts from a file", (*parser).hostFile},
		{names("npernode ppn N perhost"), "N", "run N ranks on each host", func(p *parser) { p.count(&p.PerNode) }},
		{names("dry-run"), "", "print the host of each rank, and start nothing", func(p *parser) { p.DryRun = true }},
		{names("x"), "NAME[=VALUE]", "set a variable; before the first program, for all of them", (*parser).export},
		{names("env"), "NAME VALUE", "set a variable for this program", func(p *parser) { p.variable(&p.current.Env) }},
		{names("genv"), "NAME VALUE", "set a variable for every program", func(p *parser) { p.variable(&p.GlobalEnv) }},
		{names("wdir wd"), "DIR", "run this program in DIR", func(p *parser) { p.current.Dir = p.value() }},
		{names("mca gmca"), "NAME VALUE", "change a setting, in Open MPI's way", (*parser).mca},
	}
	for i := range settings.Table {
		if s := &settings.Table[i]; s.Flag() != "" {
			spellings := append([]string{s.Flag()}, settingSpellings[s.Name]...)
			list = append(list, option{spellings, s.Arg, s.Help + " (default " + cmp.Or(s.Default, "none") + ")", func(p *parser) { p.setting(s) }})
		}
	}
	return append(list, []option{
		{names("version V"), "", "print Tutti's version", func(p *parser) { p.fail(ErrVersion) }},
		{names("help h"), "", "print this text", func(p *parser) { p.fail(ErrHelp) }},
		{names: names("no-swap"), apply: func(p *parser) { p.assign("swap", "off") }},
		{names: names(ArgumentFlag), apply: func(p *parser) { p.extraArgs = append(p.extraArgs, p.value()) }},
		{names: names("bynode"), apply: func(p *parser) { p.assign("map_by", "node") }},
		{names: names("pernode"), apply: func(p *parser) { p.PerNode = 1 }},
		{names: names("launcher bootstrap"), apply: (*parser).starter},
		// Tutti always does what these ask for.
		{names: names("oversubscribe allow-run-as-root genvall envall"), apply: func(*parser) {}},
		{names: names("enable-x disable-x print-all-exitcodes use-hwthread-cpus"), apply: func(p *parser) { p.warnIgnored() }},
		{names: names("prefix genvlist envlist"), apply: func(p *parser) { p.warnIgnored(p.value()) }},
		{names: names("prtemca pmixmca"), apply: func(p *parser) { p.warnIgnored(p.value(), p.value()) }},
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

func (p *parser) count(into *int) {
	text := p.value()
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > hosts.MaxRanks {
		p.mistake("%s is %q: want a number of ranks from 1 to %d", p.flag, text, hosts.MaxRanks)
	}
	*into = n
}

func (p *parser) setting(s *settings.Setting) {
	text := "on"
	// Only these two words can follow a switch: "true" and "yes" are programs.
	if s.Arg != "" || len(p.joined) > 0 || len(p.rest) > 0 && (p.rest[0] == "on" || p.rest[0] == "off") {
		text = p.value()
	}
	p.assign(s.Name, text)
}

// assign changes a setting.
func (p *parser) assign(name, text string) {
	s := settings.Named(name)
	p.badValue = cmp.Or(p.badValue, s.Set(&p.Settings, p.flag, text))
	entry := s.Variable() + "=" + text
	p.flagEnv = append(p.flagEnv, entry)
	if s.Scope == settings.Ranks {
		p.SettingsEnv = append(p.SettingsEnv, entry)
	} else if slices.Contains(spawnSettings, name) {
		p.SpawnFlags = append(p.SpawnFlags, "--"+s.Flag()+"="+text)
	}
}

func (p *parser) mca() {
	name := p.value()
	s, text, err := settings.MCA(name, p.value())
	p.fail(err)
	if s != nil {
		p.flag += " " + name
		p.assign(s.Name, text)
	} else if text != "" {
		p.Warnings = append(p.Warnings, text)
	}
}

func (p *parser) starter() {
	text := p.value()
	if _, known := settings.Starters[text]; known {
		p.assign("starter", text)
	} else {
		p.warnIgnored(text)
	}
}

// variable reads NAME VALUE or NAME=VALUE, and appends it to env.
func (p *parser) variable(env *[]string) {
	entry := p.value()
	if !strings.Contains(entry, "=") {
		entry += "=" + p.value()
	}
	if environ.Name(entry) == "" {
		p.mistake("%s %s names no variable", p.flag, entry)
	}
	*env = append(*env, entry)
}

// export reads -x. Given only a name, it copies a variable that other hosts would otherwise keep their own value of.
func (p *parser) export() {
	entry := p.value()
	anyLogin := environ.Login{Srun: true, OtherUser: true}
	if value := environ.Getenv(p.Env)(entry); value != "" && anyLogin.HostSpecific(entry) {
		entry += "=" + value
	}
	if !strings.Contains(entry, "=") {
		return // ranks inherit every other variable anyway
	}
	p.joined = []string{entry}
	if len(p.Programs) == 0 {
		p.variable(&p.GlobalEnv)
	} else {
		p.variable(&p.current.Env)
	}
}

func (p *parser) hosts() {
	list, err := hosts.ParseList(p.value())
	p.fail(err)
	p.current.Hosts = append(p.current.Hosts, list...)
}

func (p *parser) hostFile() {
	p.current.HostFile = p.value()
	if p.current.HostFile == "" {
		p.mistake("%s names no file", p.flag)
	}
}

// warnIgnored warns of another MPI's option, with its values, that means nothing here.
func (p *parser) warnIgnored(values ...string) {
	p.Warnings = append(p.Warnings, "ignoring "+strings.Join(append([]string{p.flag}, values...), " ")+": Tutti has no such option")
}
