package dynamic

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

func openTolerantWorld(t *testing.T, size int) []*core.Session {
	values := hostWithID(1).settings
	values.FaultTolerance = true
	return openWorld(t, size, values)
}

// kill ends a rank of a local job as its death would: its own world is told, and its sockets close.
func kill(p *core.Process) {
	p.Kill(errors.New("killed"))
	if d := Of(p); d.Active() {
		d.peers.changing.Lock()
		defer d.peers.changing.Unlock()
		for i := range d.peers.all {
			d.peers.sockets.Drop(int(d.peers.first) + i)
		}
	}
}

// onEach runs body for each session, side by side.
func onEach(t *testing.T, sessions []*core.Session, body func(i int, s *core.Session) error) {
	var ranks sync.WaitGroup
	for i, s := range sessions {
		ranks.Go(func() {
			if err := body(i, s); err != nil {
				t.Errorf("process %d: %v", i, err)
			}
		})
	}
	ranks.Wait()
}

// wantFailure returns nil for the error of a death or a revocation.
func wantFailure(_ *core.Comm, err error) error {
	if errors.Is(err, fault.ProcFailed) || errors.Is(err, fault.Revoked) {
		return nil
	}
	return errors.Join(errors.New("want a death or a revocation"), err)
}

// onTwoWorlds connects two worlds of three ranks each, and calls body on each rank with their intercommunicator and its merger.
// The last rank dies once all have those. The others finalize.
func onTwoWorlds(t *testing.T, body func(i int, s *core.Session, inter, merged *core.Comm) error) {
	all := slices.Concat(openTolerantWorld(t, 3), openTolerantWorld(t, 3))
	name, err := Of(all[0].World.Process()).OpenPort()
	if err != nil {
		t.Fatal(err)
	}
	inters, mergers := make([]*core.Comm, 6), make([]*core.Comm, 6)
	onEach(t, all, func(i int, s *core.Session) (err error) {
		connect := Of(s.World.Process()).Connect
		if i < 3 {
			connect = Of(s.World.Process()).Accept
		}
		inters[i], err = connect(s.World, name, "", 0, 0)
		if err == nil {
			mergers[i], err = inters[i].Merge(i >= 3, 0)
		}
		return err
	})
	if t.Failed() {
		return
	}
	kill(all[5].World.Process())
	onEach(t, all[:5], func(i int, s *core.Session) error { return body(i, s, inters[i], mergers[i]) })
	onEach(t, all[:5], func(_ int, s *core.Session) error { return s.Finalize(0) })
}

func TestMixedCommunicatorsRecover(t *testing.T) {
	onTwoWorlds(t, func(i int, _ *core.Session, inter, merged *core.Comm) error {
		if err := cmp.Or(wantFailure(nil, merged.Barrier(0)), wantFailure(inter.Merge(false, 0)), merged.Revoke()); err != nil {
			return err
		}
		if flag, err := inter.Agree(1+uint32(i/3), 0); flag != 2-uint32(i/3) || !errors.Is(err, fault.ProcFailed) {
			t.Errorf("process %d has agreed on %d, %v", i, flag, err)
		}
		for _, c := range []*core.Comm{inter, merged} {
			survivors, err := c.Shrink(0)
			if err != nil {
				return err
			}
			if n := survivors.Whole().Size(); n != 5 {
				t.Errorf("%d have survived", n)
			}
			c.Release()
			if err := cmp.Or(survivors.Barrier(0), wantFailure(nil, c.Disconnect(0))); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestJoinFailsInBothGroups(t *testing.T) {
	onTwoWorlds(t, func(i int, s *core.Session, _, merged *core.Comm) error {
		if err := wantFailure(s.World.Join(0, core.Bridge{Comm: merged, Leader: 3 - i/3*3}, 0)); err != nil {
			return err
		}
		local, _ := merged.Group().Incl(group.Consecutive(i/3*3, 3)) // they are its ranks
		remote := merged.Group().Difference(local)
		for _, leader := range []int{0, 2} { // the second has died
			if err := wantFailure(s.World.Process().JoinGroups(local, leader, remote, leader, "label", 0)); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestAcceptAndConnectEndWithTheirGroup(t *testing.T) {
	servers, clients := openTolerantWorld(t, 3), openTolerantWorld(t, 3)
	d := Of(servers[0].World.Process())
	name, err := d.OpenPort()
	if err != nil {
		t.Fatal(err)
	}
	// Each root is left to wait for the other, whose group does not call yet.
	var survivors [2][2]*core.Comm
	for side, world := range [][]*core.Session{servers, clients} {
		onEach(t, world, func(i int, s *core.Session) (err error) {
			own := Of(s.World.Process())
			connect := []func(*core.Comm, string, string, int, uintptr) (*core.Comm, error){own.Accept, own.Connect}[side]
			if i == 2 { // it dies in the call, at a moment that does not matter
				time.AfterFunc(50*time.Millisecond, func() { kill(s.World.Process()) })
				_, _ = connect(s.World, name, "", 0, 0)
				return nil
			}
			if err := wantFailure(connect(s.World, name, "", 0, 0)); err != nil {
				return err
			}
			survivors[side][i], err = s.World.Shrink(0)
			return err
		})
	}
	if t.Failed() {
		return
	}
	onEach(t, slices.Concat(servers[:2], clients[:2]), func(i int, s *core.Session) error {
		connect := Of(s.World.Process()).Connect
		if i < 2 {
			connect = Of(s.World.Process()).Accept
		}
		inter, err := connect(survivors[i/2][i%2], name, "", 0, 0)
		if err != nil {
			return err
		}
		return cmp.Or(inter.Barrier(0), s.Finalize(0))
	})
}

// The two would count each other as dead, and the other members would not.
func TestALossWithinAHandshakeFailsItEverywhere(t *testing.T) {
	all := slices.Concat(openTolerantWorld(t, 2), openTolerantWorld(t, 2))
	lose := func(i, other int) {
		table := Of(all[i].World.Process()).peers
		number, _ := table.numberOf(Of(all[other].World.Process()).peers.self.PeerName)
		table.engine.Net.Disconnect(int(number), errors.New("cut"))
	}
	to := [2]chan []byte{make(chan []byte, 1), make(chan []byte, 1)}
	onEach(t, all, func(i int, s *core.Session) error {
		rounds := 0
		h := handshake{d: Of(s.World.Process()), comm: s.World, class: fault.Other, exchange: func(ours []byte) ([]byte, error) {
			to[1-i/2] <- ours
			theirs := <-to[i/2]
			if rounds++; rounds == 3 { // every connection has been made
				lose(i+1, 3-i)
			}
			return theirs, nil
		}}
		return cmp.Or(wantFailure(h.run()), s.Finalize(0))
	})
}
