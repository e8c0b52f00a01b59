package datatype

// Run is a stretch of bytes. It has the layout of the kernel's iovec.
type Run struct{ At, Size int }

// Basic returns the predefined type that all of t's data is of, or nil if there is no one such.
func (t *Type) Basic() *Type {
	if t.Predefined() {
		return t
	}
	return t.basic
}

// Runs says where bytes [skip, skip+n) of the packed stream of an array of t at base lie, as far as
// room goes. It returns the runs, and the bytes in them, which are a multiple of unit.
func (t *Type) Runs(room []Run, base, skip, n, unit int) (runs []Run, bytes int) {
	runs = room[:0]
	for s := range t.Strides(base, skip, n) {
		for i := range min(s.Count, len(room)-len(runs)) {
			runs, bytes = append(runs, Run{s.Off + i*s.Step, s.Len}), bytes+s.Len
		}
		if len(runs) == len(room) {
			break
		}
	}
	for bytes%unit > 0 {
		last := &runs[len(runs)-1]
		cut := min(last.Size, bytes%unit)
		last.Size, bytes = last.Size-cut, bytes-cut
		if last.Size == 0 {
			runs = runs[:len(runs)-1]
		}
	}
	return runs, bytes
}
