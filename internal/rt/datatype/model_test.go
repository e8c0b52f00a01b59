package datatype

import (
	"slices"

	"pgregory.net/rapid"
)

// A model is a type map written out in full, beside the Type that should equal it.
type model struct {
	*Type
	entries  []entry
	lbs, ubs []int // markers
	edges    [][2]int
}

type entry struct{ disp, size, align int }

func leaf(t *Type, extent int, entries ...entry) model {
	return model{Type: t, entries: entries, edges: [][2]int{{0, extent}}}
}

var leaves = []model{
	leaf(Byte, 1, entry{0, 1, 1}),
	leaf(Short, 2, entry{0, 2, 2}),
	leaf(Int, 4, entry{0, 4, 4}),
	leaf(Double, 8, entry{0, 8, 8}),
	leaf(LongDouble, 16, entry{0, 16, 16}),
	leaf(CFloatComplex, 8, entry{0, 8, 4}),
	leaf(ShortInt, 8, entry{0, 2, 2}, entry{4, 4, 4}),
	leaf(DoubleInt, 16, entry{0, 8, 8}, entry{8, 4, 4}),
	leaf(TwoInt, 8, entry{0, 4, 4}, entry{4, 4, 4}),
	{Type: LB, lbs: []int{0}, edges: [][2]int{{0, 0}}},
	{Type: UB, ubs: []int{0}, edges: [][2]int{{0, 0}}},
}

func (m model) bounds() (lb, ub int) {
	for i, e := range m.edges {
		if i == 0 || e[0] < lb {
			lb = e[0]
		}
		if i == 0 || e[1] > ub {
			ub = e[1]
		}
	}
	if len(m.lbs) > 0 {
		lb = slices.Min(m.lbs)
	}
	if len(m.ubs) > 0 {
		ub = slices.Max(m.ubs)
	}
	return lb, ub
}

func (m model) stride() int {
	lb, ub := m.bounds()
	return ub - lb
}

// add appends length copies of old at disp.
func (m *model) add(disp, length int, old model) {
	lb, ub := old.bounds()
	for i := range length {
		at := disp + i*(ub-lb)
		for _, e := range old.entries {
			m.entries = append(m.entries, entry{at + e.disp, e.size, e.align})
		}
		if len(old.lbs) > 0 {
			m.lbs = append(m.lbs, at+lb)
		}
		if len(old.ubs) > 0 {
			m.ubs = append(m.ubs, at+ub)
		}
		if len(old.edges) > 0 {
			m.edges = append(m.edges, [2]int{at + lb, at + ub})
		}
	}
}

func (m *model) resize(lb, extent int) {
	m.lbs, m.ubs, m.edges = []int{lb}, []int{lb + extent}, [][2]int{{lb, lb + extent}}
}

func (m *model) pad() {
	lb, ub := m.bounds()
	for _, e := range m.entries {
		for len(m.lbs)+len(m.ubs) == 0 && (ub-lb)%e.align != 0 {
			ub++
			m.edges = append(m.edges, [2]int{lb, ub})
		}
	}
}

// addArray appends the elements of an array whose every index is owned.
func (m *model) addArray(sizes []int, order int, old model, owned func(dim, index int) bool) {
	total := 1
	for _, size := range sizes {
		total *= size
	}
	for i := range total {
		mine, rest := true, i
		for d := range sizes {
			if order == OrderC {
				d = len(sizes) - 1 - d
			}
			mine = mine && owned(d, rest%sizes[d])
			rest /= sizes[d]
		}
		if mine {
			m.add(i*old.stride(), 1, old)
		}
	}
	m.resize(0, total*old.stride())
}

// addresses returns the offset of each byte of the packed stream of count elements.
func (m model) addresses(count int) []int {
	var all []int
	stride := m.stride()
	for i := range count {
		for _, e := range m.entries {
			for b := range e.size {
				all = append(all, i*stride+e.disp+b)
			}
		}
	}
	return all
}

func between(t *rapid.T, lo, hi int) int { return rapid.IntRange(lo, hi).Draw(t, "n") }

func several(t *rapid.T, n, lo, hi int) []int {
	return rapid.SliceOfN(rapid.IntRange(lo, hi), n, n).Draw(t, "list")
}

// drawModel returns a random type of at most the depth.
func drawModel(t *rapid.T, depth int) model {
	if depth == 0 {
		return leaves[between(t, 0, len(leaves)-1)]
	}
	old := drawModel(t, depth-1)
	if len(old.entries) > 300 || max(old.stride(), -old.stride(), old.TrueExtent()) > 3000 {
		return old
	}
	var m model
	var err error
	n, length, unit := (between(t, 0, 5)+2)%6, (between(t, 0, 3)+1)%4, old.stride()
	lengths, displs := several(t, n, 0, 3), several(t, n, -12, 12)
	kind := between(t, 0, 11)
	if kind == 2 || kind == 4 || kind == 6 {
		unit = between(t, 1, 9)
	}
	bytes := make([]int, n)
	for i := range n {
		bytes[i] = displs[i] * unit
	}
	switch kind {
	case 0:
		m.add(0, n, old)
		m.Type, err = Contiguous(n, old.Type)
	case 1, 2:
		stride := between(t, -6, 6)
		for i := range n {
			m.add(i*stride*unit, length, old)
		}
		m.Type, err = Vector(n, length, stride, old.Type)
		if kind == 2 {
			m.Type, err = Hvector(n, length, stride*unit, old.Type)
		}
	case 3, 4:
		for i := range n {
			m.add(bytes[i], lengths[i], old)
		}
		m.Type, err = Indexed(lengths, displs, old.Type)
		if kind == 4 {
			m.Type, err = Hindexed(lengths, bytes, old.Type)
		}
	case 5, 6:
		for i := range n {
			m.add(bytes[i], length, old)
		}
		m.Type, err = IndexedBlock(length, displs, old.Type)
		if kind == 6 {
			m.Type, err = HindexedBlock(length, bytes, old.Type)
		}
	case 7:
		types := make([]*Type, n)
		for i := range n {
			if i > 0 {
				old = drawModel(t, between(t, 0, depth-1))
			}
			m.add(bytes[i], lengths[i], old)
			types[i] = old.Type
		}
		m.pad()
		m.Type, err = Struct(lengths, bytes, types)
	case 8:
		lb, extent := between(t, -20, 20), between(t, -40, 40)
		m.add(0, 1, old)
		m.resize(lb, extent)
		m.Type, err = Resized(old.Type, lb, extent)
	case 9:
		m = old
		m.Type, err = Dup(old.Type)
	case 10:
		m, err = drawSubarray(t, old)
	case 11:
		m, err = drawDarray(t, old)
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func drawSubarray(t *rapid.T, old model) (m model, err error) {
	sizes, order := several(t, between(t, 1, 3), 1, 4), between(t, OrderC, OrderFortran)
	var subsizes, starts []int
	for d, size := range sizes {
		subsizes = append(subsizes, size-between(t, 0, size))
		starts = append(starts, between(t, 0, size-subsizes[d]))
	}
	m.addArray(sizes, order, old, func(d, i int) bool { return i >= starts[d] && i < starts[d]+subsizes[d] })
	m.Type, err = Subarray(sizes, subsizes, starts, order, old.Type)
	return m, err
}

func drawDarray(t *rapid.T, old model) (m model, err error) {
	dims := between(t, 1, 3)
	gsizes, psizes := several(t, dims, 0, 20/dims/dims+2), several(t, dims, 1, 3)
	distribs, order := several(t, dims, DistributeBlock, DistributeNone), between(t, OrderC, OrderFortran)
	var dargs, lengths, coords []int
	size, rank := 1, 0
	for d, procs := range psizes {
		length, darg := 1, DefaultDarg
		if distribs[d] == DistributeBlock {
			length = max((gsizes[d]+procs-1)/procs, 1)
		}
		if rapid.Bool().Draw(t, "explicit") {
			length += between(t, 0, 3)
			darg = length
		}
		if distribs[d] == DistributeNone {
			length = gsizes[d]
		}
		dargs, lengths, coords = append(dargs, darg), append(lengths, length), append(coords, between(t, 0, procs-1))
		size, rank = size*procs, rank*procs+coords[d]
	}
	m.addArray(gsizes, order, old, func(d, i int) bool { return i/lengths[d]%psizes[d] == coords[d] })
	m.Type, err = Darray(size, rank, gsizes, distribs, dargs, psizes, order, old.Type)
	return m, err
}
