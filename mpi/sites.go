package mpi

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"

	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// callSites tells the engine which call a goroutine is about to sleep in, for hang reports.
// It reads the stack, so calls that do not sleep pay nothing.
type callSites map[stack]callSite

// stack is deep enough to reach the program from any wait.
type stack [20]uintptr

type callSite struct{ name, place string }

func (sites callSites) current() (waitstate.Call, string) {
	var s stack
	depth := runtime.Callers(4, s[:]) // from the caller of the engine's Wait
	site, known := sites[s]
	if !known {
		site = siteOf(s, depth)
		sites[s] = site
	}
	return waitstate.Call{Name: site.name}, site.place
}

func siteOf(s stack, depth int) (site callSite) {
	frames := runtime.CallersFrames(s[:depth])
	for frame, _ := frames.Next(); frame.PC != 0; frame, _ = frames.Next() {
		if name, own := strings.CutPrefix(frame.Function, waitstate.GoBinding); own {
			site.name = "mpi." + strings.NewReplacer("(*", "", ")", "", "[...]", "").Replace(name)
		} else if site.name != "" {
			site.place = fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
			break
		}
	}
	return site
}

// callName turns the linker's name of one of this package's exported functions or methods into a
// name such as "mpi.Send". For any other function it returns "".
func callName(function string) string {
	name, ours := strings.CutPrefix(function, waitstate.GoBinding)
	if !ours {
		return ""
	}
	name = strings.TrimSuffix(name, "[...]")
	name = name[strings.LastIndex(name, ".")+1:]
	if name == "" || !unicode.IsUpper(rune(name[0])) {
		return ""
	}
	return "mpi." + name
}
