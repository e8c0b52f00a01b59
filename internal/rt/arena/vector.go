package arena

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// Vector is a growing array of references, kept in an arena. The zero Vector is empty.
type Vector[T any] struct {
	Items    uintptr // the address of the array
	Len, cap int
}

// Slot returns the place of item i.
func (v *Vector[T]) Slot(i int) *raw.Ref[T] { return raw.Index[raw.Ref[T]](v.Items, i) }

// At returns item i.
func (v *Vector[T]) At(i int) *T { return v.Slot(i).Ptr() }

// Grow appends n nil references.
func (v *Vector[T]) Grow(a *Arena, n int) {
	if v.Len+n > v.cap {
		size := max(2*v.cap, v.Len+n, 8)
		items := a.Alloc(8 * size)
		raw.Copy(items, v.Items, 8*v.Len)
		v.Free(a)
		v.Items, v.cap = items, size
	}
	clear(raw.Bytes(v.Items+uintptr(8*v.Len), 8*n))
	v.Len += n
}

// Push appends p.
func (v *Vector[T]) Push(a *Arena, p *T) {
	v.Grow(a, 1)
	*v.Slot(v.Len - 1) = raw.RefTo(p)
}

// Index returns where a member is.
func (v *Vector[T]) Index(p *T) (i int) {
	for v.At(i) != p {
		i++
	}
	return i
}

// Remove removes item i by moving the last one into its place.
func (v *Vector[T]) Remove(i int) {
	v.Len--
	*v.Slot(i) = *v.Slot(v.Len)
}

// Free gives the array back.
//
//tutti:inline
func (v *Vector[T]) Free(a *Arena) {
	if v.cap > 0 {
		a.Free(v.Items, 8*v.cap)
	}
}
