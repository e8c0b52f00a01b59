package core

// circle places messages in an attached buffer as the standard's model of buffered sends does: each after
// the newest, or else at the start. Room is reused once all that was placed before it is free.
type circle struct {
	places []*place // oldest first; the first and the last are in use
}

type place struct {
	start, end int
	freed      bool
}

// take returns a place for size bytes in a buffer of so much room, or nil.
func (c *circle) take(size, room int) *place {
	start, limit := 0, room
	if len(c.places) > 0 {
		oldest, newest := c.places[0], c.places[len(c.places)-1]
		switch {
		case newest.start < oldest.start:
			start, limit = newest.end, oldest.start
		case newest.end+size <= room:
			start = newest.end
		default:
			limit = oldest.start
		}
	}
	if size == 0 || start+size > limit {
		return nil
	}
	p := &place{start: start, end: start + size}
	c.places = append(c.places, p)
	return p
}

// free gives a place back, unless it is nil.
func (c *circle) free(p *place) {
	if p == nil {
		return
	}
	p.freed = true
	for len(c.places) > 0 && c.places[0].freed {
		c.places = c.places[1:]
	}
	for len(c.places) > 0 && c.places[len(c.places)-1].freed {
		c.places = c.places[:len(c.places)-1]
	}
}
