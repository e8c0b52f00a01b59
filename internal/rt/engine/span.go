package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// data resolves a span of one of the rank's own buffers.
func (n *run) data(s *plan.Span) Data {
	if s.Count == 0 { // its buffer may not exist
		return Data{}
	}
	b := &n.buffers[s.Buffer]
	if b.varied != 0 {
		return n.variedItem(b, s.First)
	}
	start, size := n.extent(s, b)
	if in := &n.buffers[plan.In]; in.varied != 0 && s.Buffer == plan.Temp {
		size = n.buffers[plan.Out].piece
		if n.buffers[plan.Out].varied != 0 {
			size = n.variedItem(in, s.From).size
		}
	}
	return b.all.Part(start, size)
}

// variedItem returns this pass's bytes of an item. A short item has none in the later passes.
func (n *run) variedItem(b *Items, i int32) Data {
	item := raw.Index[Data](b.varied, int(i))
	if n.segment >= n.whole {
		return *item
	}
	start := min(n.offset, item.size)
	return item.Part(start, min(n.segment, item.size-start))
}

// extract copies to Out those of this pass's bytes of the result that it is to have.
func (e *Engine) extract(n *run, result Data) {
	out := &n.buffers[plan.Out].all
	start, end := max(n.offset, n.resultAt), min(n.offset+result.size, n.resultAt+out.size)
	if start < end {
		dst, src := out.Part(start-n.resultAt, end-start), result.Part(start-n.offset, end-start)
		e.copyData(&dst, &src)
	}
}

// extent returns where a span starts among a buffer's bytes in this pass, and how many it has.
func (n *run) extent(s *plan.Span, b *Items) (start, size int) {
	if s.Count == 0 {
		return 0, 0
	}
	if n.parts == 1 {
		return int(s.First)*b.item + b.offset, int(s.Count-1)*b.item + b.piece
	}
	return n.cutExtent(s, b)
}

func (n *run) cutExtent(s *plan.Span, b *Items) (start, size int) {
	unit, last := n.unit(), s.First+s.Count-1
	start = int(s.First/n.parts)*b.item + plan.Cut(s.First%n.parts, n.parts, b.piece/unit)*unit
	end := int(last/n.parts)*b.item + plan.Cut(last%n.parts+1, n.parts, b.piece/unit)*unit
	return start + b.offset, end - start
}

// unit returns the bytes that no cut may divide.
func (n *run) unit() int {
	if n.element != 0 {
		return max(n.element.Ptr().Size(), 1)
	}
	return 1
}

// beginPass selects the bytes of each item from offset on, up to a segment of them.
func (n *run) beginPass(offset int) {
	for b := plan.In; b <= plan.Out; b++ {
		buffer := &n.buffers[b]
		buffer.offset = min(offset, buffer.item)
		buffer.piece = buffer.item - buffer.offset
		if offset+n.segment < n.whole { // else a longer item must show
			buffer.piece = min(buffer.piece, n.segment)
		}
	}
	piece := min(n.segment, n.whole-offset)
	n.step, n.offset, n.buffers[plan.Temp].piece = 0, offset, piece
	n.buffers[plan.Posted].item, n.buffers[plan.Posted].piece, n.buffers[plan.Posted].offset = piece, piece, 0
}

// makeTemp holds packed bytes, except for a kernel, which needs its elements' padding.
func (e *Engine) makeTemp(n *run, items int) {
	t, count := datatype.Byte, items*n.segment
	if n.kernel != 0 {
		t = n.element.Ptr()
		count /= t.Size()
	}
	n.tempSize = max(count*t.Extent(), 1)
	n.temp = e.memory.alloc(n.tempSize)
	n.buffers[plan.Temp] = Items{all: DataOf(n.temp, count, t), item: n.segment, present: true}
}

// elements returns the address of d as an array of t.
func (d *Data) elements(t *datatype.Type) uintptr {
	if d.layout == 0 {
		return d.addr - uintptr(t.TrueLB())
	}
	return d.addr + uintptr(d.skip/t.Size()*t.Extent())
}
