package settings

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

func parseText(text string) (string, error) { return text, nil }

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "1", "on", "true", "yes":
		return true, nil
	case "0", "off", "false", "no":
		return false, nil
	}
	return false, errors.New("want on or off")
}

// ParseBytes reads a size such as 64K.
func ParseBytes(text string) (int, error) {
	digits, shift := strings.ToUpper(text), 0
	if i := strings.IndexAny(digits, "KMG"); i >= 0 {
		if rest := digits[i+1:]; rest == "" || rest == "B" || rest == "IB" {
			digits, shift = digits[:i], 10*(1+strings.IndexByte("KMG", digits[i]))
		}
	}
	n, err := strconv.Atoi(digits)
	if err != nil || n < 0 || n > math.MaxInt>>shift {
		return 0, errors.New("want a number of bytes, such as 65536, 64K, 32M or 1G")
	}
	return n << shift, nil
}

// Count is a number of things.
type Count int

func parseCount(text string) (Count, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, errors.New("want a number from 0 up")
	}
	return Count(n), nil
}

// Starter is a way to start a process on another host. It is empty if the launcher is to choose.
type Starter string

// The starters.
const (
	SSH  Starter = "ssh"
	Srun Starter = "srun"
)

// Starters maps the names of starters, other MPIs' included, to their values.
var Starters = map[string]Starter{"auto": "", "ssh": SSH, "rsh": SSH, "srun": Srun, "slurm": Srun}

func parseStarter(text string) (Starter, error) {
	starter, known := Starters[text]
	if !known {
		return "", errors.New("want auto, ssh or srun")
	}
	return starter, nil
}

// Hangs is what the launcher does about a job that is stuck.
type Hangs string

// What it can do.
const (
	EndHangs    Hangs = "end"
	ReportHangs Hangs = "report"
	IgnoreHangs Hangs = "off"
)

func parseHangs(text string) (Hangs, error) {
	if h := Hangs(text); h == EndHangs || h == ReportHangs || h == IgnoreHangs {
		return h, nil
	}
	return "", errors.New("want end, report or off")
}

// ParseTime reads seconds, or a time such as 1h30m.
func ParseTime(text string) (time.Duration, error) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("want seconds, or a time such as 90s or 1h30m")
	}
	return d, nil
}

// Level is a level of a machine's hardware topology, from the smallest to the largest.
type Level int

// The levels. None stands for the whole machine.
const (
	None Level = iota
	Thread
	Core
	L2Cache
	L3Cache
	NUMA
	Package
)

// Mapping says how ranks are mapped to hosts, and within each host.
type Mapping struct {
	By      Level // None if not given
	PE      int   // cores for each rank (hardware threads if By is Thread), or 0
	PerPart int   // ranks to put on each part before going to the next, or 0
	ByNode  bool  // the hosts take one rank each in turn
}

var levelNames = []string{"none", "hwthread", "core", "l2cache", "l3cache", "numa", "package"}

func (l Level) String() string { return levelNames[l] }

func parseLevel(text string) (Level, error) {
	if text == "socket" {
		return Package, nil
	}
	if level := slices.Index(levelNames, text); level >= 0 {
		return Level(level), nil
	}
	return None, fmt.Errorf("want one of %s%s", strings.Join(levelNames, ", "), Suggest(text, "", levelNames))
}

// parseBinding reads a level to bind to. It ignores Open MPI's qualifiers that ask for what Tutti
// always does.
func parseBinding(text string) (Level, error) {
	name, qualifiers := splitQualifiers(text)
	for _, q := range qualifiers {
		if q != "overload-allowed" && q != "if-supported" {
			return None, fmt.Errorf("unknown qualifier %q: for several cores a rank, use --map-by core:pe=N", q)
		}
	}
	return parseLevel(name)
}

func parseMapping(text string) (m Mapping, err error) {
	name, qualifiers := splitQualifiers(text)
	if name == "ppr" {
		if len(qualifiers) >= 2 {
			m.PerPart, _ = strconv.Atoi(qualifiers[0])
		}
		if m.PerPart < 1 {
			return m, errors.New("want ppr:N:LEVEL, with N 1 or more")
		}
		name, qualifiers = qualifiers[1], qualifiers[2:]
	}
	m.ByNode = name == "node" && m.PerPart == 0
	if name != "" && name != "slot" && name != "node" {
		m.By, err = parseLevel(name)
		if err != nil {
			return m, err
		}
	}
	for _, q := range qualifiers {
		if count, ok := strings.CutPrefix(q, "pe="); ok {
			m.PE, err = strconv.Atoi(count)
			if err != nil || m.PE < 1 {
				return m, errors.New("pe= wants a number of cores, 1 or more")
			}
		} else if q != "oversubscribe" && q != "span" {
			return m, fmt.Errorf("unknown qualifier %q: want pe=N", q)
		}
	}
	return m, nil
}

func splitQualifiers(text string) (name string, qualifiers []string) {
	name, rest, _ := strings.Cut(strings.ToLower(text), ":")
	return name, strings.FieldsFunc(rest, func(r rune) bool { return r == ':' || r == ',' })
}
