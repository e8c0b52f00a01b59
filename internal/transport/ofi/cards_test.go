//go:build ofi && cgo

package ofi

import (
	"fmt"
	"net/netip"
	"testing"
	"testing/fstest"

	"github.com/tutti-mpi/tutti/internal/machine"
)

func TestRanksSpreadOverTheirNearestCards(t *testing.T) {
	// Two packages of two NUMA nodes of two CPUs. A card's name is a letter, and its NUMA node.
	root := fstest.MapFS{}
	for cpu := range 8 {
		root[fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/core_siblings_list", cpu)] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d-%d\n", cpu&^3, cpu|3)}
	}
	cards := func(names ...string) (all []candidate) {
		for _, name := range names {
			first := 2 * int(name[1]-'0')
			root["sys/class/infiniband/"+name+"/device/local_cpulist"] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d-%d\n", first, first+1)}
			all = append(all, candidate{provider: "verbs;ofi_rxm", domain: name, card: card{name, "InfiniBand", 200e9}})
		}
		return all
	}
	pair := func(change func(a, b *candidate)) []candidate {
		both := cards("a0", "b2")
		change(&both[0], &both[1])
		return both
	}
	addresses := func(second string) []candidate {
		return pair(func(a, b *candidate) {
			a.source, b.source = netip.MustParseAddr("10.1.0.1"), netip.MustParseAddr(second)
		})
	}
	subnets := []netip.Prefix{netip.MustParsePrefix("10.1.0.1/16"), netip.MustParsePrefix("10.2.0.1/16")}
	ends := []string{"0", "7"}
	for name, c := range map[string]struct {
		listed []candidate
		cpus   []string // of each rank
		want   string
	}{
		"one a NUMA node":      {cards("a0", "b1", "c2", "d3"), []string{"1", "2", "4-5", "7"}, "abcd"},
		"one a package":        {cards("a1", "b2"), []string{"0", "3", "4", "6"}, "aabb"},
		"all in the other":     {cards("a0", "b0"), []string{"4", "5", "6", "7"}, "abba"},
		"unbound":              {cards("a0", "b1", "c2"), []string{"0-7", "0-7", "0-7"}, "abc"},
		"packages in blocks":   {cards("a0", "b0", "c2", "d2"), []string{"0", "2", "4", "6"}, "abdc"},
		"packages in turn":     {cards("a0", "b0", "c2", "d2"), []string{"0", "4", "2", "6"}, "adbc"},
		"listed twice":         {cards("a0", "a0", "b0"), []string{"0", "1"}, "ab"},
		"one subnet":           {addresses("10.1.0.2"), ends, "ab"},
		"another subnet":       {addresses("10.2.0.1"), ends, "aa"},
		"another fabric":       {pair(func(_, b *candidate) { b.fabric = "IB-0x1" }), ends, "aa"},
		"another kind of link": {pair(func(_, b *candidate) { b.card.link = "Ethernet" }), ends, "aa"},
		"slower":               {pair(func(_, b *candidate) { b.card.speed = 25e9 }), ends, "aa"},
		"another provider":     {pair(func(_, b *candidate) { b.provider = "psm3" }), ends, "aa"},
		"the provider chooses": {pair(func(a, b *candidate) { a.provider, b.provider = "psm3", "psm3" }), ends, "aa"},
	} {
		got := ""
		for index, cpus := range c.cpus {
			got += position{root, subnets, machine.ParseList(cpus), index}.ownCard(c.listed).domain[:1]
		}
		if got != c.want {
			t.Errorf("%s: the ranks take cards %s, want %s", name, got, c.want)
		}
	}
}
