package exposed

import "slices"

// Around returns the span that holds addr, or an empty run.
func (s Spans) Around(addr int) Run {
	if i := s.after(addr); i < len(s) && s[i].At <= addr {
		return s[i]
	}
	return Run{}
}

// Add adds r, unless it overlaps a span, which it then returns.
func (s *Spans) Add(r Run) (other Run, added bool) {
	i := s.after(r.At)
	if i < len(*s) && (*s)[i].At < r.At+r.Size {
		return (*s)[i], false
	}
	*s = slices.Insert(*s, i, r)
	return Run{}, true
}

// Remove removes the span that starts at addr, and reports whether there was one.
func (s *Spans) Remove(addr int) bool {
	i := s.after(addr)
	if i == len(*s) || (*s)[i].At != addr {
		return false
	}
	*s = slices.Delete(*s, i, i+1)
	return true
}
