package transport

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

var longest = peerAddress{
	host: strings.Repeat("a =/", 16), port: 65535, provider: "verbs;ofi_rxm", fabricAddress: make([]byte, 256),
	ips: slices.Repeat([]netip.Addr{netip.MustParseAddr("fd00:1111:2222:3333:4444:5555:6666:7777")}, 12),
}

func TestAddressFitsAValue(t *testing.T) {
	if err := pmi.CheckPair(addressKey(1<<22), longest.String()); err != nil {
		t.Error(err)
	}
	if got, err := parseAddress(longest.String()); err != nil || !reflect.DeepEqual(got, longest) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAddressOfAnotherVersion(t *testing.T) {
	if _, err := parseAddress("999/whatever"); err == nil || !strings.Contains(err.Error(), "another version of Tutti") {
		t.Errorf("got %v", err)
	}
}

func TestEveryNodeIsMonitored(t *testing.T) {
	nodes := []int32{0, 0, 2, 0, 1, 2, 1}
	for rank, want := range map[int]int{0: 2, 2: 4, 4: 0} {
		if got := nextNode(nodes, rank); got != want {
			t.Errorf("rank %d watches %d, want %d", rank, got, want)
		}
	}
}

func FuzzAddress(f *testing.F) {
	f.Add(longest.String())
	f.Fuzz(func(t *testing.T, value string) {
		if c, err := parseAddress(value); err == nil {
			if again, err := parseAddress(c.String()); err != nil || !reflect.DeepEqual(c, again) {
				t.Errorf("%+v reads back as %+v, %v", c, again, err)
			}
		}
	})
}
