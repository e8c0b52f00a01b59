package core

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/meet"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Two groups that may be of different worlds meet in three rounds: who they are, where they can be
// called, and whether the calls were answered. In each, every rank writes a slip, the leaders swap
// their groups' slips, and all get all. So one rank's failure is everybody's, and nobody is left waiting.

// meeting is one group's side.
type meeting struct {
	*Comm
	leader int
	swap   func(ours []byte) (theirs []byte, err error) // only the leader's is called
	class  fault.Class                                  // of a failure that has none
	caller uintptr
}

// A slip is an error class, which is 0 for none, and then its text or the round's data.
const slipSize = 384

// introduction is the data of the first round.
type introduction struct {
	meet.Member
	Terms   uint32
	Context uint64
}

// bytesOf returns a copy of data on the heap, and its region, which is good while the copy is alive.
func bytesOf(data []byte) ([]byte, Region) {
	memory, addr := buffer.Scratch(len(data))
	memory = memory[addr-raw.Addr(&memory[0]):][:len(data)]
	copy(memory, data)
	return memory, Region{Addr: addr, Count: len(data), Type: datatype.Byte}
}

func (m *meeting) slip(data []byte, err error) []byte {
	slip := make([]byte, slipSize)
	if worded, ok := errors.AsType[*fault.Error](err); ok {
		slip[0], data = byte(worded.Class), []byte(worded.Detail)
	} else if err != nil {
		slip[0], data = byte(m.class), []byte(err.Error())
	}
	copy(slip[1:], data)
	return slip
}

func textOf(data []byte) string { return string(bytes.TrimRight(data, "\x00")) }

// round returns the data of the local ranks and then of the remote ones, or the first error of any.
func (m *meeting) round(data []byte, problem error) (all [][]byte, err error) {
	own, send := bytesOf(m.slip(data, problem))
	slips, recv := bytesOf(make([]byte, slipSize*m.Size()))
	recv.Count = slipSize
	err = m.Collective(&Arguments{Kind: plan.Gather, Send: send, Recv: recv, Root: m.leader, Caller: m.caller})
	runtime.KeepAlive(own)
	if err != nil {
		return nil, err
	}
	if m.Rank == m.leader {
		theirs, err := m.swap(slips)
		if err == nil && (len(theirs) == 0 || len(theirs)%slipSize != 0) {
			err = errors.New("what the other side has sent makes no sense")
		}
		if err != nil {
			theirs = m.slip(nil, err)
		}
		slips = slices.Concat(slips, theirs)
	}
	slips, err = m.spreadBytes(slips, m.leader, m.caller)
	if err != nil {
		return nil, err
	}
	for slip := range slices.Chunk(slips, slipSize) {
		if slip[0] != 0 {
			return nil, fault.New(fault.Class(slip[0]), "%s", fault.Printable(textOf(slip[1:])))
		}
		all = append(all, slip[1:])
	}
	return all, nil
}

// spreadNumber gives all ranks the root's.
func (c *Comm) spreadNumber(n, root int, caller uintptr) (int, error) {
	word, region := words(1)
	word[0] = int64(n)
	err := c.Collective(&Arguments{Kind: plan.Bcast, Recv: region, Root: root, Caller: caller})
	return int(word[0]), err
}

// spreadBytes is the same for data whose length only the root knows.
func (c *Comm) spreadBytes(data []byte, root int, caller uintptr) ([]byte, error) {
	size, err := c.spreadNumber(len(data), root, caller)
	if err != nil {
		return nil, err
	} else if c.Rank != root {
		data = make([]byte, size)
	}
	data, region := bytesOf(data)
	return data, c.Collective(&Arguments{Kind: plan.Bcast, Recv: region, Root: root, Caller: caller})
}

// hold returns the intercommunicator.
func (m *meeting) hold() (*Comm, error) {
	guests, problem := m.p.openOutside()
	own := introduction{Terms: m.p.Settings.SharedTerms(), Context: randomContext()}
	if problem == nil {
		own.Member = guests.Self
	}
	data, _ := binary.Append(nil, binary.LittleEndian, own) // its size is fixed
	all, err := m.round(data, problem)
	if err != nil {
		return nil, err
	}
	members, chosen, oneWorld, seen := make([]meet.Member, len(all)), own.Context, true, map[meet.Name]bool{}
	for i, data := range all {
		var other introduction
		_, _ = binary.Decode(data, binary.LittleEndian, &other) // a slip has room for it
		switch {
		case other.Terms != own.Terms:
			return nil, fault.New(m.class, "the two sides differ in the tuning or check setting, or in a forced algorithm: give both the same")
		case seen[other.Name]:
			return nil, fault.New(fault.Comm, "a process is in both groups")
		}
		seen[other.Name], members[i] = true, other.Member
		chosen, oneWorld = min(chosen, other.Context), oneWorld && other.World == own.World
	}
	remote, problem := guests.Group(members[m.Size():])
	if !oneWorld {
		problem = m.link(guests, remote, problem)
	}
	if problem != nil {
		return nil, problem
	}
	return m.p.newInter(chosen, m.group, remote), nil
}

// link takes the last two rounds.
func (m *meeting) link(guests *meet.Guests, remote *group.Group, problem error) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	address := ""
	if problem == nil {
		address, problem = guests.Expect(ctx, remote)
	}
	all, err := m.round([]byte(address), problem)
	if err != nil {
		return err
	} else if len(all) != m.Size()+remote.Size() {
		return fault.New(m.class, "the other side has changed its size")
	}
	var addresses []string
	for _, data := range all[m.Size():] {
		addresses = append(addresses, textOf(data))
	}
	_, err = m.round(nil, m.p.Engine.Net.Await(func() error { return guests.Call(remote, addresses) }))
	return cmp.Or(err, guests.Confirm(remote))
}

// meetOver is Join for groups that are not all of one world.
func (c *Comm) meetOver(b Bridge, leader int, caller uintptr) (*Comm, error) {
	exchange := func(out, in Region) error {
		_, err := b.aside().Exchange(
			&Transfer{Buffer: out, Rank: b.Leader, Tag: b.Tag, Caller: caller},
			&Transfer{Mode: Receive, Buffer: in, Rank: b.Leader, Tag: b.Tag, Caller: caller}, false)
		return err
	}
	m := meeting{Comm: c, leader: leader, class: fault.Other, caller: caller, swap: func(ours []byte) ([]byte, error) {
		size, out := words(1)
		theirSize, in := words(1)
		size[0] = int64(len(ours))
		if err := exchange(out, in); err != nil {
			return nil, err
		}
		ours, out = bytesOf(ours)
		theirs, in := bytesOf(make([]byte, theirSize[0]))
		defer runtime.KeepAlive([]any{size, ours})
		return theirs, exchange(out, in)
	}}
	return m.hold()
}
