package engine

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// vector is a growing array of references, kept in the arena.
type vector[T any] struct {
	items  uintptr
	n, cap int
}

func (v *vector[T]) slot(i int) *raw.Ref[T] { return raw.Index[raw.Ref[T]](v.items, i) }
func (v *vector[T]) at(i int) *T            { return v.slot(i).Ptr() }

// grow appends n nil references.
func (v *vector[T]) grow(a *arena, n int) {
	if v.n+n > v.cap {
		size := max(2*v.cap, v.n+n, 8)
		items := a.alloc(8 * size)
		if v.cap > 0 {
			raw.Copy(items, v.items, 8*v.n)
			a.free(v.items, 8*v.cap)
		}
		v.items, v.cap = items, size
	}
	clear(raw.Bytes(v.items+uintptr(8*v.n), 8*n))
	v.n += n
}

func (v *vector[T]) push(a *arena, p *T) {
	v.grow(a, 1)
	*v.slot(v.n - 1) = raw.RefTo(p)
}

// index returns where a member is.
func (v *vector[T]) index(p *T) (i int) {
	for v.at(i) != p {
		i++
	}
	return i
}

// drop removes item i by moving the last one into its place.
func (v *vector[T]) drop(i int) {
	v.n--
	*v.slot(i) = *v.slot(v.n)
}
