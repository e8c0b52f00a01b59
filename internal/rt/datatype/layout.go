package datatype

// A piece says where size bytes of the packed stream lie in memory. The first byte is at offset
// off. If node is nil the bytes are contiguous; otherwise node gives their layout, relative to the
// first byte. Types share nodes.
type piece struct {
	off, size int
	node      *node
}

// A node is a sequence of two or more pieces, in one of three forms:
//
//	loop    each at 0, stride, 2*stride...
//	table   each at offs[0], offs[1]...
//	list    parts[0], parts[1]...
type node struct {
	count  int
	runs   int // runs of bytes in the whole tree
	each   piece
	stride int
	offs   []int
	parts  []part
	order  runOrder
}

// A part is one piece of a list.
type part struct {
	piece
	start int // the piece's offset in the list's packed stream
}

func (p piece) runs() int {
	if p.node == nil {
		return 1
	}
	return p.node.runs
}

// MeanRun returns the mean size in bytes of the runs of one element.
func (t *Type) MeanRun() int { return t.Size() / t.layout.runs() }
