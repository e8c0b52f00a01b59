package datatype

import "iter"

// Strides lists, in order, where bytes [skip, skip+n) of the packed stream of an array of t at base lie.
func (t *Type) Strides(base, skip, n int) iter.Seq[Stride] {
	return func(yield func(Stride) bool) {
		if p := &t.layout; n > 0 && p.size > 0 {
			p.walkArray(base+p.off, t.extent, nil, skip, n, yield)
		}
	}
}

// Offset returns where byte i of the packed stream of an array of t lies. The type must have data.
func (t *Type) Offset(i int) int { return t.strideAt(0, i, 1).Off }

// walk visits bytes [skip, skip+n) of p, whose first byte is at off. It reports whether to go on.
func (p *piece) walk(off, skip, n int, yield func(Stride) bool) bool {
	nd := p.node
	switch {
	case nd == nil:
		return yield(Stride{Off: off + skip, Len: n, Count: 1})
	case nd.parts == nil:
		return nd.each.walkArray(off, nd.stride, nd.offs, skip, n, yield)
	}
	return listRange{nd.parts, off, skip, n}.walk(yield)
}

// listRange is bytes [skip, skip+n) of a list whose first byte is at off.
type listRange struct {
	parts        []part
	off, skip, n int
}

// walk keeps its own stack, since lists may be nested MaxDepth deep. Each level of loops or tables
// at least doubles the size, so recursion is safe for those.
func (s listRange) walk(yield func(Stride) bool) bool {
	for pending := append(make([]listRange, 0, 4), s); len(pending) > 0; {
		s, pending = pending[len(pending)-1], pending[:len(pending)-1]
		for i := partAt(s.parts, s.skip); s.n > 0; i++ {
			q := &s.parts[i]
			skip, size := s.skip-q.start, min(s.n, q.start+q.size-s.skip)
			s.skip, s.n = s.skip+size, s.n-size
			if q.node != nil && q.node.parts != nil {
				pending = append(pending, s, listRange{q.node.parts, s.off + q.off, skip, size})
				break
			}
			if !q.walk(s.off+q.off, skip, size, yield) {
				return false
			}
		}
	}
	return true
}

// walkArray visits bytes [skip, skip+n) of a loop or table of p. It reports whether to go on.
func (p *piece) walkArray(off, stride int, offs []int, skip, n int, yield func(Stride) bool) bool {
	even := p.node == nil && offs == nil
	if even && stride == p.size {
		return p.walk(off, skip, n, yield)
	}
	for i, skip := skip/p.size, skip%p.size; n > 0; skip = 0 {
		at, count, size := int(itemAddr(uintptr(off), stride, offs, i)), 1, min(n, p.size-skip)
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
