package dynamic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// handshake is one group's side of connecting to another, which may be of another world. It has four rounds: who the ranks
// are, where they listen, whether their connections succeeded, and whether those still stand now that each has made the
// intercommunicator. From then on the arbiter settles a loss among its members. In each round every rank writes a record, the
// leaders exchange their groups' records, and every rank gets them all. So one rank's failure is every rank's, and
// none is left waiting.
//
// A death or a revocation fails the group's own collectives, on some ranks a round later than on others. The leader
// then goes on alone, for as long as the other leader waits for it.
type handshake struct {
	d        *Process
	comm     *core.Comm
	leader   int
	exchange func(ours []byte) (theirs []byte, err error) // called only on the leader
	class    fault.Class                                  // for a failure that has none
	caller   uintptr
	spawned  bool  // the group is a new world, and the other its parents
	failure  error // of a collective on comm
}

// recordSize is the size of a record: an error class, which is 0 for none, and then the error's text or the round's data.
const recordSize = 384

// introduction is a rank's data in the first round.
type introduction struct {
	Who      identity
	Settings uint32 // a digest of those that the two sides must agree on
	Context  uint64 // proposed for the intercommunicator
}

// onHeap returns a copy of data that can be sent, and its region, which is valid while the copy is alive.
func onHeap(data []byte) ([]byte, core.Region) {
	memory, region := core.HeapBytes(len(data))
	copy(memory, data)
	return memory, region
}

// record returns the record for an error or, if that is nil, for the data.
func (h *handshake) record(data []byte, err error) []byte {
	record := make([]byte, recordSize)
	_, lost := errors.AsType[lossError](err)
	switch classed, ok := errors.AsType[*fault.Error](err); {
	case ok:
		record[0], data = byte(classed.Class), []byte(classed.Detail)
	case lost && h.d.p.Settings.FaultTolerance:
		record[0], data = byte(fault.ProcFailed), []byte(err.Error())
	case err != nil:
		record[0], data = byte(h.class), []byte(err.Error())
	}
	copy(record[1:], data)
	return record
}

func textOf(data []byte) string { return string(bytes.TrimRight(data, "\x00")) }

// round returns the data of the local ranks and then of the remote ones, or the first error of any rank.
// A leader gets them even if it then fails to pass them on.
func (h *handshake) round(data []byte, problem error) (all [][]byte, err error) {
	records := h.gather(data, problem)
	if h.comm.Rank == h.leader {
		theirs, err := h.exchange(records)
		if err == nil && (len(theirs) == 0 || len(theirs)%recordSize != 0) {
			err = errors.New("what the other side has sent makes no sense")
		}
		if err != nil {
			theirs = h.record(nil, err)
		}
		records = slices.Concat(records, theirs)
	}
	var shared []byte
	if h.failure == nil {
		shared, h.failure = bcastBytes(h.comm, records, h.leader, h.caller)
	}
	if h.comm.Rank != h.leader {
		if h.failure != nil {
			return nil, h.failure
		}
		records = shared
	}
	for record := range slices.Chunk(records, recordSize) {
		if record[0] != 0 {
			return nil, fault.New(fault.Class(record[0]), "%s", fault.Printable(textOf(record[1:])))
		}
		all = append(all, record[1:])
	}
	return all, nil
}

// gather returns the group's records to the leader, or one for the group's failure.
func (h *handshake) gather(data []byte, problem error) []byte {
	own, send := onHeap(h.record(data, problem))
	records, recv := core.HeapBytes(recordSize * h.comm.Size())
	recv.Count = recordSize
	if h.failure == nil {
		h.failure = h.comm.Collective(&core.Arguments{Kind: plan.Gather, Send: send, Recv: recv, Root: h.leader, Caller: h.caller})
	}
	runtime.KeepAlive(own)
	if h.failure != nil {
		return h.record(nil, h.failure)
	}
	return records
}

// bcastNumber returns the root's n on every rank.
func bcastNumber(c *core.Comm, n, root int, caller uintptr) (int, error) {
	word, region := core.HeapWords(1)
	word[0] = int64(n)
	err := c.Collective(&core.Arguments{Kind: plan.Bcast, Recv: region, Root: root, Caller: caller})
	return int(word[0]), err
}

// bcastBytes returns the root's data, of any length, on every rank.
func bcastBytes(c *core.Comm, data []byte, root int, caller uintptr) ([]byte, error) {
	size, err := bcastNumber(c, len(data), root, caller)
	if err != nil {
		return nil, err
	}
	memory, region := core.HeapBytes(size)
	copy(memory, data)
	return memory, c.Collective(&core.Arguments{Kind: plan.Bcast, Recv: region, Root: root, Caller: caller})
}

// run carries the handshake out, and returns the intercommunicator.
func (h *handshake) run() (*core.Comm, error) {
	peers, problem := h.d.open()
	own := introduction{Settings: h.d.p.Settings.ConnectHash(), Context: core.RandomContext()}
	if problem == nil {
		own.Who = peers.self
	}
	data, _ := binary.Append(nil, binary.LittleEndian, own) // its size is fixed
	all, err := h.round(data, problem)
	if err != nil {
		return nil, err
	}
	members, seen := make([]identity, len(all)), map[core.PeerName]bool{}
	lowest, oneWorld := own.Context, true
	for i, data := range all {
		var other introduction
		_, _ = binary.Decode(data, binary.LittleEndian, &other) // a record has room for it
		switch {
		case other.Settings != own.Settings:
			return nil, fault.New(h.class, "the two sides differ in the tuning or check setting, or in a forced algorithm: give both the same")
		case seen[other.Who.PeerName]:
			return nil, fault.New(fault.Comm, "a process is in both groups")
		}
		seen[other.Who.PeerName] = true
		members[i] = other.Who
		lowest = min(lowest, other.Context)
		oneWorld = oneWorld && other.Who.World == own.Who.World
	}
	remote, problem := peers.groupOf(members[h.comm.Size():])
	if oneWorld {
		if problem != nil {
			return nil, problem
		}
		return h.finish(h.d.p.NewInter(lowest, h.comm.Group(), remote), nil)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	addresses, err := h.listen(ctx, peers, remote, problem)
	if err != nil {
		return nil, err
	}
	if _, err := h.round(nil, h.d.p.Engine.Net.Await(func() error { return peers.connectTo(remote, addresses) })); err != nil {
		return nil, err
	}
	made := h.d.p.NewInter(lowest, h.comm.Group(), remote)
	_, err = h.round(nil, peers.checkConnected(remote))
	return h.finish(made, err)
}

// listen runs the second round, and returns where the remote ranks listen. This one does until ctx ends. problem is its failure since the first, if any.
func (h *handshake) listen(ctx context.Context, peers *peerTable, remote *group.Group, problem error) (addresses []string, err error) {
	address := ""
	if problem == nil {
		address, problem = peers.acceptFrom(ctx, remote)
	}
	all, err := h.round([]byte(address), problem)
	if err != nil {
		return nil, err
	}
	if len(all) != h.comm.Size()+remote.Size() {
		return nil, fault.New(h.class, "the other side has changed its size")
	}
	for _, data := range all[h.comm.Size():] {
		addresses = append(addresses, textOf(data))
	}
	return addresses, nil
}

// finish returns the intercommunicator, unless the last round has had a problem. If the group has failed in that round, other ranks may still return it.
func (h *handshake) finish(made *core.Comm, problem error) (*core.Comm, error) {
	if h.failure == nil && problem == nil || h.failure != nil && h.spawned { // parents that have no connection to a new world end it
		return made, nil
	}
	defer made.Release()
	if h.failure == nil {
		return nil, problem
	}
	return nil, cmp.Or(made.Revoke(), h.failure) // so that they do not wait for this one
}

// Join implements core.Worlds. The leaders exchange their records as messages over the bridge.
func (d *Process) Join(c *core.Comm, leader int, bridge core.Bridge, caller uintptr) (*core.Comm, error) {
	exchange := func(ours []byte) ([]byte, error) {
		size, out := core.HeapWords(1)
		theirSize, in := core.HeapWords(1)
		size[0] = int64(len(ours))
		if err := bridge.Exchange(out, in, caller); err != nil {
			return nil, err
		}
		ours, out = onHeap(ours)
		theirs, in := core.HeapBytes(int(theirSize[0]))
		defer runtime.KeepAlive([]any{size, ours})
		return theirs, bridge.Exchange(out, in, caller)
	}
	h := handshake{d: d, comm: c, leader: leader, exchange: exchange, class: fault.Other, caller: caller}
	return h.run()
}
