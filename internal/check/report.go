package check

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Nothing in this file needs the engine's lock, or takes it.

// statusFound is the exit status of a job that has had a finding.
const statusFound = 1

// findings holds what one rank has found.
type findings struct {
	mu    sync.Mutex
	seen  map[string]bool // by place
	all   []error
	kinds settings.CheckKinds
}

// Finding returns the mistakes that have been found in the program, or nil.
func Finding(p *core.Process) error {
	k, checked := p.Checker.(*checker)
	if !checked {
		return nil
	}
	k.found.mu.Lock()
	defer k.found.mu.Unlock()
	return errors.Join(k.found.all...)
}

// Report reports a mistake that a binding has found in a checked process. Each of the lines starts with a Site.
func Report(p *core.Process, kind settings.CheckKinds, what string, lines ...string) {
	p.Checker.(*checker).report(kind, what, lines...)
}

// Stop is Report for a mistake after which it is not safe to go on.
func Stop(p *core.Process, kind settings.CheckKinds, what string, lines ...string) {
	_ = p.Checker.(*checker).stop(kind, what, lines...) // the process has ended, or the rank will halt
}

func (k *checker) skips(kind settings.CheckKinds) bool { return k.p.Settings.CheckSkip&kind != 0 }

// report reports a mistake, with a line for each call that has a part in it, unless the same calls have made it before.
func (k *checker) report(kind settings.CheckKinds, what string, lines ...string) {
	if !k.skips(kind) {
		k.publish(pmi.Finding{Kind: int(kind), Place: placeOf(what, lines...)}, what, lines)
	}
}

func (k *checker) publish(f pmi.Finding, what string, lines []string) {
	k.found.mu.Lock()
	defer k.found.mu.Unlock()
	if k.found.seen[f.Place] {
		return
	}
	k.found.seen[f.Place] = true
	if kind := settings.CheckKinds(f.Kind); !k.skips(kind) {
		f.Text = strings.ReplaceAll("check: "+what+"\n"+strings.Join(lines, "\n"), "\n", "\n  ")
		k.found.all = append(k.found.all, errors.New(f.Text))
		k.found.kinds |= kind
	}
	if k.supervisor != nil {
		k.supervisor.ReportFinding(f)
	} else if k.binding.OwnsProcess && f.Text != "" {
		fmt.Fprintln(os.Stderr, "tutti:", f.Text)
	}
}

// stop is report for a mistake after which it is not safe to go on. Unless the kind is skipped, it ends the job, or
// returns the error with which the rank is about to halt.
func (k *checker) stop(kind settings.CheckKinds, what string, lines ...string) error {
	if k.skips(kind) {
		return nil
	}
	k.report(kind, what, lines...)
	if k.binding.OwnsProcess {
		k.exit()
	}
	err := Finding(k.p)
	go k.p.Halt(err)
	return err
}

// conclude ends a rank that has finalized, if it has findings that no launcher turns into the job's status.
func (k *checker) conclude() error {
	err := Finding(k.p)
	if err == nil || k.supervisor != nil {
		return nil
	}
	if k.binding.OwnsProcess {
		k.exit()
	}
	return err
}

func (k *checker) exit() {
	if k.binding.Flush != nil {
		k.binding.Flush()
	}
	if k.supervisor == nil {
		k.found.mu.Lock()
		fmt.Fprintln(os.Stderr, "tutti:", settings.CheckSummary(len(k.found.all), k.found.kinds))
	}
	k.p.Abort(statusFound)
}

// placeOf returns a word that stands for a mistake and the places of its calls, whichever ranks have made them.
func placeOf(what string, lines ...string) string {
	var places []string
	for line := range strings.Lines(strings.Join(lines, "\n")) {
		if words := strings.SplitN(line, " ", 6); len(words) >= 5 && words[3] == "at" { // see siteAt
			places = append(places, words[2]+" "+strings.TrimRight(words[4], ",\n"))
		}
	}
	slices.Sort(places)
	h := fnv.New64a()
	fmt.Fprint(h, strings.FieldsFunc(what, unicode.IsDigit), slices.Compact(places)) // the digits are sizes of communicators
	return fmt.Sprintf("%x", h.Sum64())
}
