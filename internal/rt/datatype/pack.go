package datatype

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// In this file, mem is an address in the user's layout and buf is an address in the packed stream.

type direction bool

const (
	packing   direction = true
	unpacking direction = false
)

// An array of small pieces is copied a tile at a time, and within a tile a run
// at a time, so that the inner loop has a fixed size and the tile stays in cache.
const (
	tileCount   = 64  // pieces in a tile
	tileMaxRuns = 12  // runs in a small piece
	tileMaxSize = 192 // bytes in a small piece
)

// Pack copies bytes [skip, skip+n) of the packed stream of the array of t at base to dst.
// The range may start or end inside a basic element.
func (t *Type) Pack(dst, base uintptr, skip, n int) { t.move(packing, base, dst, skip, n) }

// Unpack copies n bytes from src to bytes [skip, skip+n) of the packed stream
// of the array of t at base. It touches no other byte.
func (t *Type) Unpack(base, src uintptr, skip, n int) { t.move(unpacking, base, src, skip, n) }

func (t *Type) move(d direction, base, buf uintptr, skip, n int) {
	p := &t.layout
	if n <= 0 || p.size == 0 {
		return
	}
	mem := base + uintptr(p.off)
	if skip+n <= p.size || p.node == nil && t.extent == p.size {
		p.move(d, mem, buf, skip, n)
	} else {
		p.moveArray(d, mem, buf, t.extent, nil, skip, n)
	}
}

// order returns the destination and the source.
func (d direction) order(mem, buf uintptr) (dst, src uintptr) {
	if d == packing {
		return buf, mem
	}
	return mem, buf
}

// move copies bytes [skip, skip+n) of p, whose first byte is at mem.
func (p *piece) move(d direction, mem, buf uintptr, skip, n int) {
	switch nd := p.node; {
	case nd == nil:
		dst, src := d.order(mem+uintptr(skip), buf)
		raw.Copy(dst, src, n)
	case nd.parts == nil:
		nd.each.moveArray(d, mem, buf, nd.stride, nd.offs, skip, n)
	default:
		moveParts(d, mem, buf, nd.parts, skip, n)
	}
}

// itemAddr returns the address of item i of a table, or of a loop if offs is nil.
func itemAddr(mem uintptr, stride int, offs []int, i int) uintptr {
	if offs != nil {
		return mem + uintptr(offs[i])
	}
	return mem + uintptr(i*stride)
}

// moveArray copies bytes [skip, skip+n) of a loop or table of p.
func (p *piece) moveArray(d direction, mem, buf uintptr, stride int, offs []int, skip, n int) {
	i := 0
	if skip > 0 {
		i, skip = skip/p.size, skip%p.size
		if skip > 0 {
			head := min(n, p.size-skip)
			p.move(d, itemAddr(mem, stride, offs, i), buf, skip, head)
			i, buf, n = i+1, buf+uintptr(head), n-head
		}
	}
	count, tail := n/p.size, n%p.size
	if count > 0 {
		if offs == nil {
			p.moveWhole(d, mem+uintptr(i*stride), buf, stride, nil, count)
		} else {
			p.moveWhole(d, mem, buf, 0, offs[i:], count)
		}
	}
	if tail > 0 {
		p.move(d, itemAddr(mem, stride, offs, i+count), buf+uintptr(n-tail), 0, tail)
	}
}

// moveWhole copies the first count items of a loop or table of p.
func (p *piece) moveWhole(d direction, mem, buf uintptr, stride int, offs []int, count int) {
	switch {
	case p.node == nil:
		p.moveColumns(d, mem, buf, stride, offs, p.size, count)
	case p.node.runs <= tileMaxRuns && p.size <= tileMaxSize && count > 2:
		for ; count > tileCount; count -= tileCount {
			p.moveColumns(d, mem, buf, stride, offs, p.size, tileCount)
			mem, buf = mem+uintptr(tileCount*stride), buf+uintptr(tileCount*p.size)
			if offs != nil {
				offs = offs[tileCount:]
			}
		}
		p.moveColumns(d, mem, buf, stride, offs, p.size, count)
	case p.node.parts == nil && p.node.each.node == nil: // each item is itself a loop or table of runs
		for i, nd := 0, p.node; i < count; i++ {
			nd.each.moveColumns(d, itemAddr(mem, stride, offs, i), buf+uintptr(i*p.size), nd.stride, nd.offs, nd.each.size, nd.count)
		}
	default:
		for i := range count {
			p.move(d, itemAddr(mem, stride, offs, i), buf+uintptr(i*p.size), 0, p.size)
		}
	}
}

// moveColumns copies the first run of count items, then their second, and so on.
// The items are step bytes apart in the stream.
func (p *piece) moveColumns(d direction, mem, buf uintptr, stride int, offs []int, step, count int) {
	switch nd := p.node; {
	case nd == nil && offs != nil:
		copyTable(d, mem, buf, offs[:count], uintptr(step), uintptr(p.size))
	case nd == nil:
		dst, src := d.order(mem, buf)
		dstStep, srcStep := d.order(uintptr(stride), uintptr(step))
		copyLoop(dst, src, dstStep, srcStep, uintptr(p.size), count)
	case nd.parts == nil:
		for i := range nd.count {
			nd.each.moveColumns(d, itemAddr(mem, nd.stride, nd.offs, i), buf+uintptr(i*nd.each.size), stride, offs, step, count)
		}
	default:
		for i := range nd.parts {
			q := &nd.parts[i]
			q.moveColumns(d, mem+uintptr(q.off), buf+uintptr(q.start), stride, offs, step, count)
		}
	}
}

// partAt returns the index of the part that has byte skip of a list.
func partAt(parts []part, skip int) (i int) {
	for end := len(parts); end-i > 1; {
		if mid := (i + end) / 2; parts[mid].start <= skip {
			i = mid
		} else {
			end = mid
		}
	}
	return i
}

// moveParts copies bytes [skip, skip+n) of a list.
//
// It may run on a C thread's small stack, so its recursion must be shallow. A nested list that
// holds more than half of the bytes is left until last and handled by the outer loop. Each
// recursive call thus has at most half of its caller's bytes, and the depth is logarithmic.
func moveParts(d direction, mem, buf uintptr, parts []part, skip, n int) {
	for n > 0 {
		var large *part
		var largeBuf uintptr
		var largeSkip, largeSize int
		i, half := 0, n/2
		if skip > 0 {
			i = partAt(parts, skip)
			skip -= parts[i].start
		}
		for n > 0 {
			q := &parts[i]
			size, count := min(n, q.size-skip), 1
			switch {
			case q.node == nil && size == q.size && size <= shortRun:
				count, size = copyRuns(d, mem, buf, parts[i:], n)
			case size > half && q.node != nil && q.node.parts != nil:
				large, largeBuf, largeSkip, largeSize = q, buf, skip, size
			default:
				q.move(d, mem+uintptr(q.off), buf, skip, size)
			}
			i, buf, n, skip = i+count, buf+uintptr(size), n-size, 0
		}
		if large != nil {
			mem, buf, parts, skip, n = mem+uintptr(large.off), largeBuf, large.node.parts, largeSkip, largeSize
		}
	}
}
