package file

import (
	"encoding/binary"
	"iter"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// A manifest tells an aggregator where a rank's parcels lie. It is a row of varints. For each parcel:
//
//	position, n, lo, hi-lo, bytes of what follows (in 8 bytes)
//	for each stride: its offset from the last, length, count, and step unless the count is 1
type manifest []byte

func (m manifest) put(numbers ...int) manifest {
	for _, n := range numbers {
		m = binary.AppendUvarint(m, uint64(n))
	}
	return m
}

func (m *manifest) next() int {
	n, size := binary.Uvarint(*m)
	*m = (*m)[size:]
	return int(n)
}

func (m manifest) add(p stretch, strides iter.Seq[datatype.Stride]) manifest {
	m = binary.LittleEndian.AppendUint64(m.put(p.position, p.n, p.lo, p.hi-p.lo), 0)
	start, last := len(m), 0
	for s := range strides {
		m, last = m.put(s.Off-last, s.Len, s.Count), s.Off
		if s.Count > 1 {
			m = m.put(s.Step)
		}
	}
	binary.LittleEndian.PutUint64(m[start-8:], uint64(len(m)-start))
	return m
}

// order is a parcel as its aggregator knows it.
type order struct {
	stretch
	rank   int
	layout manifest
}

// read appends a rank's orders.
func (m manifest) read(orders []order, rank int) []order {
	for len(m) > 0 {
		o := order{rank: rank, stretch: stretch{position: m.next(), n: m.next(), lo: m.next()}}
		o.hi = o.lo + m.next()
		size := binary.LittleEndian.Uint64(m)
		o.layout, m = m[8:][:size], m[8+size:]
		orders = append(orders, o)
	}
	return orders
}

// strides lists where the parcel lies, counting from an offset in the file.
func (o order) strides(from int) iter.Seq[datatype.Stride] {
	return func(yield func(datatype.Stride) bool) {
		for m, s := o.layout, (datatype.Stride{Off: o.lo - from}); len(m) > 0; {
			s.Off, s.Len, s.Count = s.Off+m.next(), m.next(), m.next()
			if s.Count > 1 {
				s.Step = m.next()
			}
			if !yield(s) {
				return
			}
		}
	}
}
