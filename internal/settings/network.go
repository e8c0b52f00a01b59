package settings

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"
)

// Transports is the set of ways in which ranks may reach each other.
type Transports uint8

// The transports.
const (
	SharedMemory Transports = 1 << iota
	TCP
	Fabric
	AnyTransport = SharedMemory | TCP | Fabric
)

// Has reports whether the set holds any of u.
func (t Transports) Has(u Transports) bool { return t&u != 0 }

// parseTransports reads a list in the form of Open MPI's btl parameter. It ignores the names of
// components that Tutti lacks.
func parseTransports(text string) (Transports, error) {
	list, excluded := strings.CutPrefix(strings.ToLower(text), "^")
	var named Transports
	for name := range strings.SplitSeq(list, ",") {
		switch strings.TrimSpace(name) {
		case "auto":
			named |= AnyTransport
		case "sm", "vader", "shm":
			named |= SharedMemory
		case "tcp":
			named |= TCP
		case "ofi", "openib":
			named |= Fabric
		}
	}
	if excluded {
		named ^= AnyTransport
	}
	if named == 0 {
		return 0, errors.New("that leaves no transport: want auto, or some of sm, tcp and ofi")
	}
	return named, nil
}

// Interfaces chooses among a host's addresses: names and subnets between commas,
// after a '^' if they are the ones to leave out. It is empty for all.
type Interfaces string

func parseInterfaces(text string) (Interfaces, error) {
	if text == "all" {
		return "", nil
	}
	for item := range strings.SplitSeq(strings.TrimPrefix(text, "^"), ",") {
		item = strings.TrimSpace(item)
		if _, err := netip.ParsePrefix(item); item == "" || err != nil && strings.Contains(item, "/") {
			return "", errors.New("want names or subnets, such as eth0,10.1.0.0/16, or ^docker0 for all but that")
		}
	}
	return Interfaces(text), nil
}

// Allow reports whether an address of the named interface may be used.
func (i Interfaces) Allow(name string, addr netip.Addr) bool {
	list, excluded := strings.CutPrefix(string(i), "^")
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if subnet, err := netip.ParsePrefix(item); item == name || item == addr.String() || err == nil && subnet.Contains(addr) {
			return !excluded
		}
	}
	return excluded || i == ""
}

// Ports is a range of TCP ports. The zero value lets the kernel choose.
type Ports struct{ First, Last int }

func parsePorts(text string) (Ports, error) {
	if text == "any" {
		return Ports{}, nil
	}
	first, last, ranged := strings.Cut(strings.Replace(text, ":", "-", 1), "-")
	if !ranged {
		last = first
	}
	var p Ports
	p.First, _ = strconv.Atoi(first)
	p.Last, _ = strconv.Atoi(last)
	if p.First < 1 || p.Last < p.First || p.Last > 65535 {
		return Ports{}, errors.New("want any, or a range within 1-65535 such as 50000-50100")
	}
	return p, nil
}
