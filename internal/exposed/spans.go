package exposed

// Spans are runs that do not overlap and are not empty, in rising order.
type Spans []Run

// after returns the first that ends beyond addr, or len(s).
func (s Spans) after(addr int) int {
	low, high := 0, len(s)
	for low < high {
		if middle := (low + high) / 2; s[middle].At+s[middle].Size <= addr {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// cover reports whether all of r is in one span, or in several that touch.
func (s Spans) cover(r Run) bool {
	for i := s.after(r.At); i < len(s) && s[i].At <= r.At; i++ {
		inside := s[i].At + s[i].Size - r.At
		if inside >= r.Size {
			return true
		}
		r = Run{At: r.At + inside, Size: r.Size - inside}
	}
	return false
}
