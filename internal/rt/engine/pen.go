package engine

import "github.com/tutti-mpi/tutti/internal/rt/cpu"

// A store must first take its cache line back from the cores that have read it. From another chiplet or socket
// that can cost ten times as much as going round the caches, to memory. From a near core it costs less. Ranks
// move, and so do a virtual machine's CPUs, so a pen times both ways now and then, on the data that it writes.
type pen struct {
	written int  // since the last trial
	around  bool // the caches
	doubted bool // by the last trial
}

const (
	aroundLeast = 4 << 10 // a shorter write gains little, and is too short to time
	trialPiece  = 4 << 10
	trialEvery  = 1<<20 - 50<<10 // so that trials fall on different parts of messages
)

func (p *pen) due() bool { return p.written >= trialEvery }

// caches reports whether the next n bytes will go to the cache, and with no trial that their lines' state could spoil.
func (p *pen) caches(n int) bool { return n < aroundLeast || !p.around && p.written+n < trialEvery }

// pack packs n of d's bytes, from offset on, at dst, where other ranks will read them.
func (e *Engine) pack(p *pen, dst uintptr, d *Data, offset, n int) {
	if n < aroundLeast {
		d.Read(dst, offset, n)
		return
	}
	p.written += n
	switch {
	case !p.around && !p.due():
		d.Read(dst, offset, n)
	case d.layout == 0:
		p.copy(dst, d.addr+uintptr(offset), n)
	default:
		bounce := e.memory.alloc(n)
		d.Read(bounce, offset, n)
		p.copy(dst, bounce, n)
		e.memory.free(bounce, n)
	}
}

func (p *pen) copy(dst, src uintptr, n int) {
	if p.due() {
		tried := 2 * min(n/2&^(cacheLine-1), trialPiece)
		p.try(dst, src, tried/2)
		dst, src, n = dst+uintptr(tried), src+uintptr(tried), n-tried
	}
	if p.around && n >= 2*cacheLine {
		cpu.CopyAround(dst, src, n)
	} else {
		cpu.Copy(dst, src, n)
	}
}

// try writes a piece in each way.
func (p *pen) try(dst, src uintptr, piece int) {
	cpu.Fetch(src, 2*piece/cacheLine)
	cpu.Settle()
	began := cpu.Ticks()
	cpu.Copy(dst, src, piece)
	cpu.Settle()
	between := cpu.Ticks()
	cpu.CopyAround(dst+uintptr(piece), src+uintptr(piece), piece)
	cpu.Settle()
	// Going round slows the reader, so it must be three times as fast; or twice in the shortest piece, where the wait for memory looms larger.
	p.judge((between-began)*trialPiece > (cpu.Ticks()-between)*uint64(trialPiece+2*piece))
}

// judge changes the way when two trials in a row are against it.
func (p *pen) judge(around bool) {
	p.written = 0
	if p.doubted {
		p.around = around
	}
	p.doubted = around != p.around
}
