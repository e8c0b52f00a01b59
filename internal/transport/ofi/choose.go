//go:build ofi && cgo

package ofi

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// offer is one provider on one device or interface.
type offer struct {
	info                     *info
	provider, fabric, domain string
	source                   netip.Addr // if it has an IP address
}

// The classes of provider, best first.
const (
	hardware = iota
	overTCP
	otherSoftware
	unfit
)

func (o offer) class() int {
	core, layer, _ := strings.Cut(o.provider, ";")
	switch {
	// These reach one node only, or wrap the others. efa-direct is efa without its flow control.
	case core == "shm", core == "sm2", core == "lnx", strings.Contains(layer, "ofi_mrail"), o.fabric == "efa-direct":
		return unfit
	case core == "tcp":
		return overTCP
	// rxd does in software what the device should, and psm3 takes any Ethernet card.
	case core == "net", core == "udp", core == "sockets", layer == "ofi_rxd", core == "psm3" && !Present():
		return otherSoftware
	}
	return hardware
}

// doubt orders addresses by how unlikely peers are to reach them.
func (o offer) doubt(c Config, isBridge func(string) bool) int {
	switch {
	case o.source.IsLoopback() && c.OneNode && o.class() != hardware:
		return -1
	case o.source.Is6() && o.source.IsLinkLocalUnicast(): // its zone means nothing elsewhere
		return 4
	case o.source.IsLoopback():
		return 3
	case isBridge(o.domain):
		return 2
	case o.source.Is6():
		return 1
	}
	return 0
}

// isAliasOf reports whether an offer without an IP address is a device that other has one for.
// verbs lists each device by its GID too, which is for clusters without IP over InfiniBand.
func (o offer) isAliasOf(other offer) bool {
	return o.provider == other.provider && o.domain == other.domain && other.source.IsGlobalUnicast()
}

func isBridge(name string) bool {
	_, err := os.Stat("/sys/class/net/" + name + "/bridge")
	return err == nil
}

// choose returns the offers to try, in order. All are of one class, so
// that a fault in the hardware is reported rather than hidden by TCP.
func choose(offers []offer, c Config, isBridge func(string) bool) ([]offer, error) {
	var fit []offer
	var passed []string
	for _, o := range offers {
		switch class := o.class(); {
		case class == unfit, c.HardwareOnly && class != hardware:
			passed = append(passed, o.provider)
		case o.source.IsValid() && c.Allow != nil && !c.Allow(o.source):
			passed = append(passed, fmt.Sprintf("%s on %s, an address that the settings leave out", o.provider, o.source))
		case o.source.IsValid() || !slices.ContainsFunc(offers, o.isAliasOf):
			fit = append(fit, o)
		}
	}
	if len(fit) == 0 {
		return nil, noProvider(c, passed)
	}
	slices.SortStableFunc(fit, func(a, b offer) int {
		return cmp.Or(a.class()-b.class(), a.doubt(c, isBridge)-b.doubt(c, isBridge))
	})
	best := fit[0].class()
	return slices.DeleteFunc(fit, func(o offer) bool { return o.class() != best }), nil
}

func noProvider(c Config, passed []string) error {
	what := "reliable messages and remote reads between hosts"
	if c.HardwareOnly {
		what = "this host's RDMA hardware"
	}
	if filter := os.Getenv("FI_PROVIDER"); filter != "" {
		what += " under FI_PROVIDER=" + filter
	}
	slices.Sort(passed)
	if len(passed) > 0 {
		what += " (passed over: " + strings.Join(slices.Compact(passed), ", ") + ")"
	}
	return fmt.Errorf("libfabric has no provider for %s", what)
}
