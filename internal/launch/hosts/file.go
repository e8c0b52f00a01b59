package hosts

import (
	"fmt"
	"strings"
)

// ReadFile reads a host file of Open MPI, MPICH or PBS. A line is
//
//	[user@]name[:count] [key=value]... [# comment]
//
// with the keys slots, max_slots and user, under any of their usual spellings.
// MPICH's ifhn and binding are ignored. As in Open MPI, max_slots alone also
// gives the slots, and a line with a count of 0 adds nothing.
func ReadFile(path string) ([]Host, error) {
	var l list
	if err := ReadLines(path, "host file", func(_ int, line string) error { return l.addLine(line) }); err != nil {
		return nil, err
	}
	return l.finish(path)
}

var equals = lazyRegexp(`[\s\pZ]*=[\s\pZ]*`)

// fields splits a line of a host file or a rank file, without its comment.
func fields(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	line, _, _ = strings.Cut(line, "//")
	return strings.Fields(equals().ReplaceAllString(line, "="))
}

func (l *list) addLine(line string) error {
	words := fields(line)
	if len(words) == 0 {
		return nil
	}
	m, err := parseEntry(words[0])
	if err != nil {
		return err
	}
	for _, word := range words[1:] {
		if err := m.set(word); err != nil {
			return err
		}
	}
	if !m.counted {
		m.Slots = m.MaxSlots
	}
	return l.add(m)
}

// set applies one key=value.
func (m *entry) set(word string) (err error) {
	key, value, _ := strings.Cut(word, "=")
	if value == "" {
		return fmt.Errorf("%.80q is not key=value: a line has one host, as in \"node1 slots=4\"", word)
	}
	var repeated bool
	switch strings.ReplaceAll(strings.ToLower(key), "-", "_") {
	case "slots", "cpu", "count", "ncpus":
		repeated, m.counted = m.counted, true
		m.Slots, err = count(value)
	case "max_slots", "slots_max", "max_cpu", "cpu_max", "max_count", "count_max":
		repeated = m.MaxSlots != 0
		m.MaxSlots, err = count(value)
	case "user", "username", "user_name":
		repeated, m.User = m.User != "", value
	case "ifhn", "binding":
	case "port":
		return fmt.Errorf("%.80q is not supported: give the host's port in ~/.ssh/config", word)
	default:
		return fmt.Errorf("unknown key %.80q: the keys are slots, max_slots and user", key)
	}
	if repeated {
		return fmt.Errorf("%.80q repeats what the line has said already", word)
	}
	return err
}

// fileVariables name a host file. Kubernetes' MPI Operator, among others, sets them.
var fileVariables = []string{"OMPI_MCA_orte_default_hostfile", "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"}

// DefaultFile returns the host file that the environment names in another MPI's way, or "".
func DefaultFile(getenv func(string) string) string {
	for _, name := range fileVariables {
		if path := getenv(name); path != "" {
			return path
		}
	}
	return ""
}

// Default returns the hosts of a job whose command line names no host file: those of
// the DefaultFile, or else those of the allocation.
func Default(getenv func(string) string, allocation []Host) ([]Host, error) {
	if path := DefaultFile(getenv); path != "" {
		return ReadFile(path)
	}
	return allocation, nil
}
