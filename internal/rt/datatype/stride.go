package datatype

import (
	"iter"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Where the bytes of the packed stream lie, for a layout that is not in memory.

// Stride is Count runs of Len bytes, the first at Off and each Step after the last.
type Stride struct{ Off, Len, Step, Count int }

// Size returns the bytes in all the runs.
func (s Stride) Size() int { return s.Len * s.Count }

// Gather copies the runs at base to dst, one after another.
func (s Stride) Gather(dst, base uintptr) { s.move(packing, base, dst) }

// Scatter is the inverse of Gather.
func (s Stride) Scatter(base, src uintptr) { s.move(unpacking, base, src) }

func (s Stride) move(d direction, base, buf uintptr) {
	dst, src := d.order(base+uintptr(s.Off), buf)
	if s.Count == 1 {
		raw.Copy(dst, src, s.Len)
		return
	}
	dstStep, srcStep := d.order(uintptr(s.Step), uintptr(s.Len))
	copyLoop(dst, src, dstStep, srcStep, uintptr(s.Len), s.Count)
}

// Strides lists, in order, where bytes [skip, skip+n) of the packed stream of an array of t at base lie.
func (t *Type) Strides(base, skip, n int) iter.Seq[Stride] {
	return func(yield func(Stride) bool) {
		if p := &t.layout; n > 0 && p.size > 0 {
			p.walkArray(base+p.off, t.extent, nil, skip, n, yield)
		}
	}
}

// Offset returns where byte i of the packed stream of an array of t lies. The type must have data.
func (t *Type) Offset(i int) int {
	for s := range t.Strides(0, i, 1) {
		return s.Off
	}
	return 0
}

// Grain returns the mean bytes in a run of one element.
func (t *Type) Grain() int { return t.Size() / t.layout.runs() }

// walk visits bytes [skip, skip+n) of p, whose first byte is at off. It reports whether to go on.
func (p *piece) walk(off, skip, n int, yield func(Stride) bool) bool {
	nd := p.node
	switch {
	case nd == nil:
		return yield(Stride{Off: off + skip, Len: n, Count: 1})
	case nd.parts == nil:
		return nd.each.walkArray(off, nd.stride, nd.offs, skip, n, yield)
	}
	return stretch{nd.parts, off, skip, n}.walk(yield)
}

// stretch is bytes [skip, skip+n) of a list whose first byte is at off.
type stretch struct {
	parts        []part
	off, skip, n int
}

// walk keeps its own stack, since lists may be nested MaxDepth deep, and a C thread's stack does not grow.
// Loops and tables at least double the size, so they cannot be.
func (s stretch) walk(yield func(Stride) bool) bool {
	for pending := append(make([]stretch, 0, 4), s); len(pending) > 0; {
		s, pending = pending[len(pending)-1], pending[:len(pending)-1]
		for i := partAt(s.parts, s.skip); s.n > 0; i++ {
			q := &s.parts[i]
			skip, size := s.skip-q.start, min(s.n, q.start+q.size-s.skip)
			s.skip, s.n = s.skip+size, s.n-size
			if q.node != nil && q.node.parts != nil {
				pending = append(pending, s, stretch{q.node.parts, s.off + q.off, skip, size})
				break
			}
			if !q.walk(s.off+q.off, skip, size, yield) {
				return false
			}
		}
	}
	return true
}

// walkArray is walk for a loop or table of p.
func (p *piece) walkArray(off, stride int, offs []int, skip, n int, yield func(Stride) bool) bool {
	even := p.node == nil && offs == nil
	if even && stride == p.size {
		return p.walk(off, skip, n, yield)
	}
	for i, skip := skip/p.size, skip%p.size; n > 0; skip = 0 {
		at, count, size := int(place(uintptr(off), stride, offs, i)), 1, min(n, p.size-skip)
		if even && skip == 0 && n >= 2*p.size {
			count = n / p.size
			if !yield(Stride{at, p.size, stride, count}) {
				return false
			}
		} else if !p.walk(at, skip, size, yield) {
			return false
		}
		i, n = i+count, n-count*size
	}
	return true
}

// Order is how the runs of a type follow one another.
type Order uint8

// The orders, each stricter than the last.
const (
	Falling     Order = iota // some run starts before the one ahead of it
	Overlapping              // some run starts within the one ahead of it
	Rising
)

// Order returns that of one element.
func (t *Type) Order() Order { return t.layout.course().order }

// course is the order of a piece, and where its last run starts and ends, from its first byte.
type course struct {
	order     Order
	last, end int
}

// then returns the course of c followed by next, which starts at off.
func (c course) then(next course, off int) course {
	order := min(c.order, next.order)
	if off < c.last {
		order = Falling
	} else if off < c.end {
		order = min(order, Overlapping)
	}
	return course{order, off + next.last, off + next.end}
}

func (p *piece) course() course {
	if p.node == nil {
		return course{Rising, 0, p.size}
	}
	return p.node.course
}

// finished returns p, once it has worked out the course of its new node, if it has one.
func (p piece) finished() piece {
	nd := p.node
	if nd == nil {
		return p
	}
	c, each := course{order: Rising}, nd.each.course()
	switch {
	case nd.parts != nil:
		for i := range nd.parts {
			c = c.then(nd.parts[i].course(), nd.parts[i].off)
		}
	case nd.offs != nil:
		for _, off := range nd.offs {
			c = c.then(each, off)
		}
	default:
		last := (nd.count - 1) * nd.stride
		c = course{each.then(each, nd.stride).order, last + each.last, last + each.end}
	}
	nd.course = c
	return p
}
