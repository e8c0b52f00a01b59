package buffer

import (
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// StorePolicy chooses between ordinary and non-temporal stores, for shared memory that other ranks will read.
//
// An ordinary store must first take its cache line back from the cores that have read it. From another chiplet
// or socket that can cost ten times as much as a non-temporal store, and from a near core it costs less. Ranks
// move, and so do a virtual machine's CPUs, so the policy times both ways now and then, on the data that it writes.
type StorePolicy struct {
	written     int // bytes since the last trial
	nonTemporal bool
	contested   bool // the last trial favoured the other way
}

const (
	// MinNonTemporal is the shortest write to which a policy applies. A shorter one gains little, and is too short to time.
	MinNonTemporal = 4 << 10
	trialSize      = 4 << 10
	trialEvery     = 1<<20 - 50<<10 // so that trials fall on different parts of messages
)

func (p *StorePolicy) trialDue() bool { return p.written >= trialEvery }

// Cached reports whether the next n bytes will be ordinary stores, with no trial that a prefetch could spoil.
func (p *StorePolicy) Cached(n int) bool {
	return n < MinNonTemporal || !p.nonTemporal && p.written+n < trialEvery
}

// CountAndChoose counts n bytes that may go by another route, and reports whether the policy should
// get them all the same: because the reader is far away, or because a trial is due.
func (p *StorePolicy) CountAndChoose(n int) bool {
	p.written += n
	return p.nonTemporal || p.trialDue()
}

// Pack packs src at dst.
func (p *StorePolicy) Pack(dst uintptr, src Buffer, memory *arena.Arena) {
	n := src.size
	if n >= MinNonTemporal {
		p.written += n
	}
	switch {
	case n < MinNonTemporal, !p.nonTemporal && !p.trialDue():
		if src.layout == 0 {
			cpu.Copy(dst, src.addr, n)
		} else {
			CopyThrough(Bytes(dst, n), src, 0)
		}
	case src.layout == 0:
		p.copy(dst, src.addr, n)
	default:
		bounce := memory.Alloc(n)
		CopyThrough(Bytes(bounce, n), src, 0)
		p.copy(dst, bounce, n)
		memory.Free(bounce, n)
	}
}

func (p *StorePolicy) copy(dst, src uintptr, n int) {
	if p.trialDue() {
		tried := 2 * min(n/2&^(cpu.CacheLine-1), trialSize)
		p.trial(dst, src, tried/2)
		dst, src, n = dst+uintptr(tried), src+uintptr(tried), n-tried
	}
	if p.nonTemporal && n >= 2*cpu.CacheLine {
		cpu.CopyNonTemporal(dst, src, n)
	} else {
		cpu.Copy(dst, src, n)
	}
}

// trial writes n bytes in each way.
func (p *StorePolicy) trial(dst, src uintptr, n int) {
	cpu.Prefetch(src, 2*n/cpu.CacheLine)
	cpu.Fence()
	began := cpu.Ticks()
	cpu.Copy(dst, src, n)
	cpu.Fence()
	between := cpu.Ticks()
	cpu.CopyNonTemporal(dst+uintptr(n), src+uintptr(n), n)
	cpu.Fence()
	// Non-temporal stores slow the reader, so they must be three times as fast; or twice
	// in the shortest trial, where the wait for memory counts for more.
	p.record((between-began)*trialSize > (cpu.Ticks()-between)*uint64(trialSize+2*n))
}

// record changes the policy when two trials in a row are against it.
func (p *StorePolicy) record(nonTemporalWon bool) {
	p.written = 0
	if p.contested {
		p.nonTemporal = nonTemporalWon
	}
	p.contested = nonTemporalWon != p.nonTemporal
}
