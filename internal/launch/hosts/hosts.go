// Package hosts reads the lists of hosts that users and batch systems write: -host (ParseList), host files
// (ReadFile) and a batch job's allocation (FindAllocation).
//
// A name or user that it returns is safe to hand to ssh: it cannot be taken for
// an option, and holds nothing that a shell would act on.
package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// The limits on the hosts of a list, and on the sum of their slots.
const (
	MaxHosts = 1 << 18
	MaxRanks = 1 << 22
)

var errTooManyHosts = fmt.Errorf("there are more than the limit of %d hosts", MaxHosts)

// Host is all that a list says of one host. A list holds each once, in the order in which they are first named.
type Host struct {
	Name     string // as first written, but an IPv6 address has no brackets
	User     string // empty if not stated
	Slots    int    // 0 if the host is named once, with no count
	MaxSlots int    // 0 if not stated
	HetGroup int    // which component of a heterogeneous Slurm job it is in
}

// Node is a host that a job uses. Messages address it by its ID, which counts from 0.
type Node struct {
	ID         int
	Name, User string
	HetGroup   int
}

// ParseList reads the value of -host, such as "a,b:2,me@c,[::1]:4".
func ParseList(text string) ([]Host, error) {
	var l list
	for word := range strings.SplitSeq(text, ",") {
		word = strings.TrimSpace(word)
		if word == "" {
			continue
		}
		m, err := parseEntry(word)
		if err == nil {
			err = l.add(m)
		}
		if err != nil {
			return nil, fault.New(fault.Arg, "host list: %v", err)
		}
	}
	return l.finish("the host list")
}

// An entry is one item of a list. A host may have several. Its count may be a stated 0, which adds no slot.
type entry struct {
	Host
	counted bool // it states a number of slots
}

// parseEntry reads [user@]name[:count]. An IPv6 address needs brackets to take a count.
func parseEntry(word string) (m entry, err error) {
	if at := strings.LastIndexByte(word, '@'); at > 0 {
		m.User, word = word[:at], word[at+1:]
	}
	m.Name = word
	if colon := strings.LastIndexByte(word, ':'); colon > strings.LastIndexByte(word, ']') && !isAddress(word) {
		m.Name = word[:colon]
		if text := word[colon+1:]; text != "*" && text != "auto" { // Open MPI's words for "as many as it has"
			m.counted = true
			m.Slots, err = count(text)
		}
	}
	if inner := strings.Trim(m.Name, "[]"); m.Name == "["+inner+"]" && isAddress(inner) {
		m.Name = inner
	}
	if err != nil {
		err = fmt.Errorf("in %.80q, %w", word, err)
	}
	return m, err
}

func count(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, fmt.Errorf("%.80q is not a count", text)
	}
	if n > MaxRanks {
		return 0, fmt.Errorf("%.80s is more than the limit of %d ranks", text, MaxRanks)
	}
	return int(n), nil
}

var (
	plainName = lazyRegexp(`^\w[\w.-]*$`)
	plainUser = lazyRegexp(`^\w[\w.@-]*$`)
)

const maxName = 254 // DNS's limit, with a last dot

func isAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && (address.Zone() == "" || plainName().MatchString(address.Zone()))
}

func (m entry) check() error {
	if len(m.Name) > maxName || !plainName().MatchString(m.Name) && !isAddress(m.Name) {
		return fmt.Errorf("%.80q is not a host name or an address", m.Name)
	}
	if m.User != "" && !plainUser().MatchString(m.User) {
		return fmt.Errorf("%.80q is not a user name", m.User)
	}
	return nil
}

// A list merges entries into hosts.
type list struct {
	hosts []Host
	index map[string]int
	slots int
}

func (l *list) add(m entry) error {
	if err := m.check(); err != nil || m.counted && m.Slots == 0 {
		return err
	}
	l.slots += max(m.Slots, 1)
	if l.slots > MaxRanks {
		return fmt.Errorf("the slots come to more than the limit of %d ranks", MaxRanks)
	}
	key := strings.ToLower(m.Name)
	if address, err := netip.ParseAddr(key); err == nil {
		key = address.String()
	}
	i, seen := l.index[key]
	if !seen {
		i = len(l.hosts)
		if i == MaxHosts {
			return errTooManyHosts
		}
		if l.index == nil {
			l.index = map[string]int{}
		}
		l.index[key] = i
		l.hosts = append(l.hosts, m.Host)
	}
	host := &l.hosts[i]
	if seen {
		host.User = cmp.Or(host.User, m.User)
		if m.User != "" && m.User != host.User {
			return fmt.Errorf("%s is given two users, %s and %s", host.Name, host.User, m.User)
		}
		host.Slots = max(host.Slots, 1) + max(m.Slots, 1)
		host.MaxSlots = min(host.MaxSlots+m.MaxSlots, MaxRanks)
	}
	if host.MaxSlots != 0 && host.Slots > host.MaxSlots {
		return fmt.Errorf("%s has %d slots, more than its max_slots of %d", host.Name, host.Slots, host.MaxSlots)
	}
	return nil
}

func (l *list) finish(source string) ([]Host, error) {
	if len(l.hosts) == 0 {
		return nil, fault.New(fault.Arg, "%s names no host that has a slot", source)
	}
	return l.hosts, nil
}

// ByName indexes hosts by their names in lower case.
func ByName(list []Host) map[string]Host {
	index := map[string]Host{}
	for _, h := range list {
		index[strings.ToLower(h.Name)] = h
	}
	return index
}

// lazyRegexp compiles a regular expression when it is first used, since most jobs name no host.
func lazyRegexp(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
