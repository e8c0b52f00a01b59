//go:build ofi && cgo

package ofi

import (
	"io/fs"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/multihome"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// card is what a provider says of a network card.
type card struct {
	name  string // such as mlx5_0
	link  string // such as InfiniBand or Ethernet
	speed uint64
}

// position is where a rank is on its node.
type position struct {
	root    fs.FS          // holds sys/
	subnets []netip.Prefix // the node's
	cpus    []int          // where the rank is expected to run
	index   int            // among the node's ranks
}

func ownPosition(index int) position {
	p := position{root: os.DirFS("/"), cpus: machine.ParseList(os.Getenv(machine.HintVariable)), index: index}
	allowed, _ := machine.Allowed() // without them no card is nearer than another
	if len(p.cpus) != 1 || !slices.Contains(allowed, p.cpus[0]) {
		p.cpus = allowed
	}
	p.subnets, _ = multihome.Addresses("") // without them cards with IP addresses are taken for different networks
	return p
}

// sameNetwork reports whether a peer that reaches one of the candidates can be expected to reach the other, and as fast.
func (p position) sameNetwork(a, b candidate) bool {
	if a.provider != b.provider || a.fabric != b.fabric || a.card.link != b.card.link || a.card.speed != b.card.speed {
		return false
	}
	holdsBoth := func(subnet netip.Prefix) bool { return subnet.Contains(a.source) && subnet.Contains(b.source) }
	return !a.source.IsValid() && !b.source.IsValid() || slices.ContainsFunc(p.subnets, holdsBoth)
}

// nearest returns the cards in the rank's NUMA node, or else those in its package, or else all.
func (p position) nearest(cards []candidate) []candidate {
	local := make([][]int, len(cards))
	for i, o := range cards {
		list, _ := fs.ReadFile(p.root, path.Join("sys/class", providers[o.row()].cardClass, o.card.name, "device/local_cpulist"))
		local[i] = machine.ParseList(strings.TrimSpace(string(list)))
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Concat(local...), p.cpus))))
	isOwn := func(cpu int) bool { return slices.Contains(p.cpus, cpu) }
	var inPackage []int
	for _, part := range (machine.Topology{Root: p.root, CPUs: all}).Parts(settings.Package) {
		if slices.ContainsFunc(part, isOwn) {
			inPackage = append(inPackage, part...)
		}
	}
	for _, around := range [][]int{p.cpus, inPackage} {
		var near []candidate
		for i, o := range cards {
			if slices.ContainsFunc(local[i], func(cpu int) bool { return slices.Contains(around, cpu) }) {
				near = append(near, o)
			}
		}
		if near != nil {
			return near
		}
	}
	return cards
}

// ownCard returns the candidate that the rank should try first. A node's ranks take turns among the nearest cards
// that are on the same network as the best candidate.
func (p position) ownCard(candidates []candidate) candidate {
	best := candidates[0]
	cards := []candidate{best}
	for _, o := range candidates {
		listed := slices.ContainsFunc(cards, func(other candidate) bool { return other.card.name == o.card.name })
		if !listed && p.sameNetwork(best, o) {
			cards = append(cards, o)
		}
	}
	if len(cards) == 1 || providers[best.row()].cardClass == "" {
		return best
	}
	near := p.nearest(cards)
	// If ranks go to the packages in turn, a package's ranks are a fixed stride apart, and their indexes alone
	// might all give one card. So the turn moves on by one more each time that both cycles end together.
	stride, period := len(cards)/len(near), len(near)
	for period%stride != 0 {
		period += len(near)
	}
	return near[(p.index+p.index/period)%len(near)]
}
