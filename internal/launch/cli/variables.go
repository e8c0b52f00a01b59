package cli

import (
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Inheritance says which of mpirun's variables ranks get.
type Inheritance struct {
	None, All bool     // from -envnone and -envall, or their forms for the job; the default is all
	Listed    []string // they get these even so
}

// loginVariables stay when ranks inherit none. MPICH's ranks then get them from their login.
var loginVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL"}

func (j *Job) inheritsNone(p Program) bool { return p.Inherit.None || j.inherit.None && !p.Inherit.All }

// Inherited returns the part of mpirun's environment that a program's ranks get. Settings always stay in it.
func (j *Job) Inherited(p Program) []string {
	none := j.inheritsNone(p)
	if !none && j.unset == nil {
		return j.Env
	}
	kept := slices.Concat(loginVariables, j.inherit.Listed, p.Inherit.Listed)
	for i := range settings.Table {
		_, variable := settings.Table[i].Lookup(environ.Getenv(j.Env))
		kept = append(kept, variable)
	}
	return environ.Without(j.Env, func(name string) bool {
		return environ.Matches(j.unset, name) || none && !environ.Matches(kept, name)
	})
}

// list reads -genvlist or -envlist. By itself it keeps no other variable from the ranks, nor does it on MPICH's own host.
func (p *parser) list(into *Inheritance) {
	into.Listed = append(into.Listed, strings.Split(p.value(), ",")...)
	p.lists = append(p.lists, "ignoring "+p.typed()+": ranks inherit every variable, unless -genvnone is given too")
}

// variable reads NAME VALUE or NAME=VALUE, and appends it to env.
func (p *parser) variable(env *[]string) {
	entry := p.value()
	if !strings.Contains(entry, "=") {
		entry += "=" + p.value()
	}
	p.setVariable(env, entry)
}

func (p *parser) setVariable(env *[]string, entry string) {
	if environ.Name(entry) == "" {
		p.mistake("%s %s names no variable", p.flag, entry)
	}
	*env = append(*env, entry)
}

// export does what -x does. Given only a name, it copies a variable that other hosts would otherwise keep their own value of.
func (p *parser) export(entry string) {
	anyLogin := environ.Login{Batch: true, OtherUser: true}
	if value := environ.Getenv(p.Env)(entry); value != "" && anyLogin.HostSpecific(entry) {
		entry += "=" + value
	}
	switch {
	case !strings.Contains(entry, "="):
		p.inherit.Listed = append(p.inherit.Listed, entry)
	case len(p.Programs) == 0:
		p.setVariable(&p.GlobalEnv, entry)
	default:
		p.setVariable(&p.current.Env, entry)
	}
}

// envListParameter is Open MPI's way to say -x in --mca, or in a variable.
const envListParameter = "mca_base_env_list"

func (p *parser) exportList(list string) {
	for entry := range strings.SplitSeq(list, ";") {
		if entry != "" {
			p.export(entry)
		}
	}
}

// extend reads NAME[c] VALUE, and adds the value to one end of the variable, with the separator c.
func (p *parser) extend(atFront bool) {
	name, separator, found := strings.Cut(strings.TrimSuffix(p.value(), "]"), "[")
	if !found {
		separator = ":"
	}
	value := p.value()
	old := environ.Getenv(slices.Concat(p.Env, p.GlobalEnv, p.current.Env))(name)
	if old != "" && atFront {
		value += separator + old
	} else if old != "" {
		value = old + separator + value
	}
	p.export(name + "=" + value)
}
