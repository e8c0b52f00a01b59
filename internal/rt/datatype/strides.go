package datatype

// Run is a contiguous range of bytes. It has the layout of the kernel's iovec.
type Run struct{ At, Size int }

// FillStrides fills room with the strides that hold bytes [skip, skip+n) of the packed stream of an array
// of t at base. It returns how many there are, and their total size, which is less than n if room is too short.
func (t *Type) FillStrides(room []Stride, base, skip, n int) (count, bytes int) {
	for ; count < len(room) && bytes < n; count++ {
		room[count] = t.strideAt(base, skip+bytes, n-bytes)
		bytes += room[count].Size()
	}
	return count, bytes
}

// strideAt returns the longest stride, of at most n bytes, that starts at byte skip of the packed stream.
// It descends from the root without recursion, since lists may be nested deeply.
func (t *Type) strideAt(base, skip, n int) Stride {
	p, off := &t.layout, base+t.layout.off
	step, offs := t.extent, []int(nil)
	for {
		// p is the item of a loop or a table, which starts at off.
		i := skip / p.size
		skip -= i * p.size
		off = int(itemAddr(uintptr(off), step, offs, i))
		if p.node == nil && offs == nil && step == p.size {
			return Stride{Off: off + skip, Len: n, Count: 1}
		}
		if p.node == nil && offs == nil && skip == 0 && n >= 2*p.size {
			return Stride{off, p.size, step, n / p.size}
		}
		for p.node != nil && p.node.parts != nil {
			q := &p.node.parts[partAt(p.node.parts, skip)]
			p, off, skip = &q.piece, off+q.off, skip-q.start
		}
		n = min(n, p.size-skip)
		if p.node == nil {
			return Stride{Off: off + skip, Len: n, Count: 1}
		}
		p, step, offs = &p.node.each, p.node.stride, p.node.offs
	}
}
