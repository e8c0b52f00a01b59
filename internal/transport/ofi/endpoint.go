//go:build ofi && cgo

package ofi

// #include "calls.h"
import "C"

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/netconn"
)

// Endpoint is one rank's end of the fabric. Its caller makes one call at a time.
type Endpoint struct {
	config          Config
	provider        string
	traits          traits
	name            []byte
	stringAddresses bool // names are strings, of any length

	fabric, domain, av, cq, ep object
	descriptor                 int
	wakes                      bool // the descriptor is the provider's

	memoryMode                    C.int
	keyMask                       uint64
	maxInject, maxPacket, maxRead int
	regions                       map[object]bool // all that is registered

	pool
	peers       []*peer // made on first use
	completions [16]C.struct_ofi_cq_msg_entry
	batch       []C.struct_ofi_cq_msg_entry // completions not yet handled
	events      []event                     // queued for Next
	returned    int                         // how many of them Next has returned
	held        []byte                      // keeps the last returned event's bytes alive
	inUse       *slot                       // the receive slot that holds those bytes, unless they are a copy
	unposted    []*slot                     // receives and reads that the provider has yet to take

	refused, room bool      // a Send has found no buffer; a buffer has been freed since then
	stalled       int       // the peers whose last Send the provider refused
	active        bool      // something has happened since the last PrepareSleep
	quietSince    time.Time // when a PrepareSleep last saw that something had
}

var _ netconn.Fabric = (*Endpoint)(nil)

// maxName is larger than any provider's addresses.
const maxName = 256

// Open loads libfabric and opens an endpoint on the best provider.
func Open(c Config) (e *Endpoint, err error) {
	c.Secret = sync.OnceValues(c.Secret)
	err = withLibrary(c.Size, func() error {
		candidates, release, err := listCandidates()
		if err != nil {
			return err
		}
		defer release()
		candidates, err = choose(candidates, c, isBridge)
		if err != nil {
			return err
		}
		if candidates[0].class() == hardware {
			candidates = slices.Insert(candidates, 0, ownPosition(c.LocalRank).ownCard(candidates))
		}
		var first error
		for _, o := range candidates {
			e, err = openOn(o, c)
			if err == nil {
				return nil
			}
			first = cmp.Or(first, err)
		}
		return first
	})
	return e, err
}

func openOn(o candidate, c Config) (*Endpoint, error) {
	e := &Endpoint{config: c, provider: o.provider, traits: providers[o.row()], descriptor: -1, regions: map[object]bool{}, peers: make([]*peer, c.Size)}
	if err := e.open(o); err != nil {
		e.release()
		return nil, fmt.Errorf("libfabric's provider %s on %s: %w", o.provider, o.domain, err)
	}
	return e, nil
}

func (e *Endpoint) open(o candidate) error {
	i := o.info
	e.stringAddresses = i.addr_format == C.OFI_ADDR_STR
	e.memoryMode = i.domain_attr.mr_mode
	e.keyMask = 1<<(8*cmp.Or(min(i.domain_attr.mr_key_size, 8), 4)) - 1
	e.maxRead = int(min(i.ep_attr.max_msg_size, 1<<30))
	e.maxPacket = min(e.maxRead, packetSize)
	e.maxInject = int(min(i.tx_attr.inject_size, injectSize))
	for _, step := range []func() error{
		func() error { return openFabric(i, &e.fabric) },
		func() error { return check("fi_domain", C.fi_domain(e.fabric, i, &e.domain)) },
		func() error {
			return check("fi_av_open", C.fi_av_open(e.domain, i.domain_attr.av_type, C.size_t(e.config.Size), &e.av))
		},
		e.openQueue,
		func() error { return check("fi_endpoint", C.fi_endpoint(e.domain, i, &e.ep)) },
		func() error { return check("fi_ep_bind", C.fi_bind(e.ep, e.av, 0)) },
		func() error { return check("fi_ep_bind", C.fi_bind(e.ep, e.cq, C.OFI_SEND|C.OFI_RECV)) },
		func() error { return e.checkLockLimit(o) },
		func() error { return check("fi_enable", C.fi_control(e.ep, C.OFI_ENABLE, nil)) },
		e.readName,
		func() error { return e.fillPool(int(min(i.rx_attr.size, receiveSlots))) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// openQueue opens the completion queue, with a descriptor to sleep on if the provider has one that works.
func (e *Endpoint) openQueue() (err error) {
	const size = 2 * allSlots // with room for errors that belong to no slot
	var fd C.int
	if !e.traits.descriptor || C.fi_cq_open(e.domain, size, C.OFI_WAIT_FD, &e.cq) < 0 {
		if err := check("fi_cq_open", C.fi_cq_open(e.domain, size, C.OFI_WAIT_NONE, &e.cq)); err != nil {
			return err
		}
	} else if C.fi_control(e.cq, C.OFI_GETWAIT, &fd) == 0 {
		e.wakes = true
		e.descriptor, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		return err
	}
	e.descriptor, err = unix.Eventfd(0, unix.EFD_CLOEXEC) // never readable
	return err
}

func (e *Endpoint) readName() error {
	name, n := make([]byte, maxName), C.size_t(maxName)
	err := check("fi_getname", C.fi_getname(e.ep, unsafe.Pointer(&name[0]), &n))
	e.name = name[:min(n, maxName)]
	return err
}

// Provider returns libfabric's name for the provider, such as "verbs;ofi_rxm".
func (e *Endpoint) Provider() string { return e.provider }

// Address returns what peers pass to Add.
func (e *Endpoint) Address() []byte { return slices.Clone(e.name) }

// Add inserts the address of a peer, which must use the same provider.
func (e *Endpoint) Add(rank int, address []byte) error {
	if len(address) >= maxName || len(address) != len(e.name) && !e.stringAddresses {
		return fmt.Errorf("rank %d has another kind of %s address, of %d bytes rather than %d", rank, e.provider, len(address), len(e.name))
	}
	p, err := e.peer(rank)
	if err != nil || p.added {
		return err
	}
	name := make([]byte, maxName)
	copy(name, address)
	p.added = C.fi_av_insert(e.av, unsafe.Pointer(&name[0]), &p.address) == 1
	if !p.added {
		return fmt.Errorf("libfabric's provider %s refuses the address of rank %d", e.provider, rank)
	}
	return nil
}

// Close waits briefly for sent data to arrive, and ends all access to the caller's memory.
func (e *Endpoint) Close() {
	if e.ep != 0 {
		e.linger()
		e.stop()
	}
}

// stop frees what it safely can.
func (e *Endpoint) stop() {
	if e.traits.unsafeToClose {
		e.ep, e.cq, e.av, e.domain, e.fabric, e.memory = 0, 0, 0, 0, 0, nil
	}
	e.release()
}

func (e *Endpoint) release() {
	shut := func(o *object) {
		if *o != 0 {
			C.fi_close(*o)
			*o = 0
		}
	}
	// Memory must outlast the transfers that use it, but not an endpoint that it is bound to.
	if e.memoryMode&C.OFI_MR_ENDPOINT == 0 {
		shut(&e.ep)
	}
	for region := range e.regions {
		e.unregister(region)
	}
	for _, o := range []*object{&e.ep, &e.cq, &e.av, &e.domain, &e.fabric} {
		shut(o)
	}
	_ = unix.Close(e.descriptor) // these fail only if open did not get that far
	_ = unix.Munmap(e.memory)
}
