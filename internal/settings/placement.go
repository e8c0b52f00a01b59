package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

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

var levelNames = []string{"none", "hwthread", "core", "l2cache", "l3cache", "numa", "package"}

func (l Level) String() string { return levelNames[l] }

func parseLevel(text string) (Level, error) {
	switch text { // the other MPIs' names
	case "machine", "board":
		return None, nil
	case "hwt":
		return Thread, nil
	case "l1", "l1cache", "l1dcache", "l1icache", "l1ucache":
		return Core, nil
	case "l2", "l2dcache", "l2icache", "l2ucache":
		return L2Cache, nil
	case "l3", "l3dcache", "l3icache", "l3ucache":
		return L3Cache, nil
	case "socket":
		return Package, nil
	}
	if level := slices.Index(levelNames, text); level >= 0 {
		return Level(level), nil
	}
	return None, fmt.Errorf("want one of %s%s", strings.Join(levelNames, ", "), Suggest(text, "", levelNames))
}

// Numbers is a list such as "4,0-2", whose order may matter.
type Numbers string

// ParseNumbers checks a list. An empty one is valid.
func ParseNumbers(text string) (Numbers, error) {
	if text != "" && Numbers(text).All() == nil {
		return "", errors.New("want numbers and ranges, such as 0,2-5")
	}
	return Numbers(text), nil
}

// All returns the numbers, or nil if the list is not valid.
func (n Numbers) All() (all []int) {
	for span := range strings.SplitSeq(string(n), ",") {
		first, last, ranged := strings.Cut(span, "-")
		if !ranged {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 16)
		high, highErr := strconv.ParseUint(last, 10, 16)
		if lowErr != nil || highErr != nil || high < low {
			return nil
		}
		for ; low <= high; low++ {
			all = append(all, int(low))
		}
	}
	return all
}

// Binding says what each rank is confined to.
type Binding struct {
	Level   Level
	Count   int    // how many parts of that level, or 0 if not given
	User    string // MPICH's list of each rank's CPUs, such as "0+2,1+3", or "rr" for one CPU after another
	Ordered bool   // each rank gets the next core of the CPU set
}

// UserCPUs returns the CPUs of each item of the User list, or nil if it is not valid.
func (b Binding) UserCPUs() (lists [][]int) {
	for item := range strings.SplitSeq(b.User, ",") {
		cpus := Numbers(strings.ReplaceAll(item, "+", ",")).All()
		if cpus == nil {
			return nil
		}
		lists = append(lists, cpus)
	}
	return lists
}

// parseBinding ignores Open MPI's qualifiers that ask for what Tutti always does.
func parseBinding(text string) (b Binding, err error) {
	name, qualifiers := splitQualifiers(text)
	switch name {
	case "user":
		b.User = strings.Join(qualifiers, ",")
		if b.UserCPUs() == nil {
			return b, errors.New("want each rank's CPUs, such as user:0,1 or user:0+2,1+3")
		}
		return b, nil
	case "rr":
		b.User = name
	case "cpu-list", "cpulist":
	default:
		b.Level, err = parseLevel(name)
	}
	for _, q := range qualifiers {
		switch count, _ := strconv.Atoi(q); {
		case count > 0:
			b.Count = count
		case q == "ordered":
			b.Ordered = true
		case q != "overload" && q != "overload-allowed" && q != "if-supported":
			return b, cmp.Or(err, fmt.Errorf("unknown qualifier %q: for several cores a rank, use --map-by core:pe=N", q))
		}
	}
	return b, err
}

// Mapping says how ranks are mapped to hosts, and within each host.
type Mapping struct {
	By      Level // None if not given
	Count   int   // how many parts of that level lie between one rank and the next, or 0 if not given
	PE      int   // cores for each rank (hardware threads if By is Thread), or 0
	PerPart int   // ranks to put on each part before going to the next, or 0
	ByNode  bool  // the hosts take one rank each in turn

	CPUs    Numbers // the cores to use, or "" for all
	Ordered bool    // each rank gets the next of those

	File       string // gives each rank its place
	Sequential bool   // that file, or else the host file, has a host for each rank in turn

	HWThreads       bool // hardware threads count as cores
	NoLocal         bool // mpirun's own host gets no rank
	NoOversubscribe bool // no host gets more ranks than it has slots
}

func parseMapping(text string) (m Mapping, err error) {
	// These values have commas and letter case of their own.
	text, m.File = cutValue(text, ":file=")
	text, cpus := cutValue(text, "pe-list=")
	m.CPUs, err = ParseNumbers(cpus)
	if err != nil {
		return m, err
	}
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
	m.ByNode, m.Sequential = name == "node" && m.PerPart == 0, name == "seq"
	if !m.Sequential && (name == "rankfile") != (m.File != "") {
		return m, errors.New("want rankfile:file=FILE")
	}
	if !slices.Contains([]string{"", "slot", "node", "seq", "rankfile"}, name) {
		m.By, err = parseLevel(name)
	}
	for _, q := range qualifiers {
		err = cmp.Or(err, m.qualify(q))
	}
	return m, err
}

func (m *Mapping) qualify(q string) (err error) {
	switch name, value, _ := strings.Cut(q, "="); name {
	case "pe":
		m.PE, err = strconv.Atoi(value)
		if err != nil || m.PE < 1 {
			return errors.New("pe= wants a number of cores, 1 or more")
		}
	case "ordered":
		m.Ordered = true
	case "hwtcpus":
		m.HWThreads = true
	case "nolocal":
		m.NoLocal = true
	case "nooversubscribe":
		m.NoOversubscribe = true
	case "oversubscribe", "span", "corecpus", "noinherit":
	default:
		m.Count, _ = strconv.Atoi(q)
		if m.Count < 1 || m.By == None {
			return fmt.Errorf("unknown qualifier %q: want pe=N, hwtcpus, nolocal or nooversubscribe", q)
		}
	}
	return nil
}

// Ranking says in which order the places that mapping has chosen get their ranks.
type Ranking struct {
	Order Order
	Over  Level // a host's parts of this level take one rank each in turn; None if not given
}

// Order is an order of ranks. It is empty for that of the mapping.
type Order string

// The orders.
const (
	BySlot Order = "slot" // all of one host's, then the next host's
	ByNode Order = "node" // the hosts take one each in turn
	Fill   Order = "fill" // all of one part's, then the next part's
	Span   Order = "span" // the parts of all hosts take one each in turn
)

func parseRanking(text string) (r Ranking, err error) {
	name, qualifiers := splitQualifiers(text)
	r.Order = Order(name)
	if !slices.Contains([]Order{"", BySlot, ByNode, Fill, Span}, r.Order) {
		r.Order = BySlot
		r.Over, err = parseLevel(name)
	}
	for _, q := range qualifiers {
		r.Order = Order(q)
		if r.Order != Fill && r.Order != Span {
			err = errors.New("unknown qualifier")
		}
	}
	if err != nil {
		return r, errors.New("want slot, node, fill, span, or a level such as core or package")
	}
	return r, nil
}

func splitQualifiers(text string) (name string, qualifiers []string) {
	name, rest, _ := strings.Cut(strings.ToLower(text), ":")
	return name, strings.FieldsFunc(rest, func(r rune) bool { return r == ':' || r == ',' })
}

// cutValue removes a key, in any letter case, and its value, which ends at a colon.
func cutValue(text, key string) (rest, value string) {
	for i := range len(text) - len(key) + 1 {
		if strings.EqualFold(text[i:i+len(key)], key) {
			value, rest, _ = strings.Cut(text[i+len(key):], ":")
			return text[:i] + ":" + rest, value
		}
	}
	return text, ""
}
