package profile

import (
	"errors"
	"fmt"
	"io"
)

// MaxEntries is the length of the longest list, such as that of the ranks, that a profile may have.
const MaxEntries = 1 << 20

// Upper estimates of the memory that it takes to read and show a profile.
const (
	memoryPerEntry = 400 // of any list
	memoryPerByte  = 4   // of the file
)

// ErrTooLarge is the error for a profile that is beyond a limit.
var ErrTooLarge = errors.New("the profile is too large")

// limitedJSON passes JSON on, and fails once that has a list that is too long, or would need too much memory.
// A json.Decoder reads a whole value before it decodes any of it, so by then only the text has been stored.
type limitedJSON struct {
	from           io.Reader
	memory, needed int64
	open           []container // innermost last
	quoted, escape bool
}

// container is a list or an object.
type container struct {
	list   bool
	commas int32
}

func (l *limitedJSON) Read(p []byte) (int, error) {
	n, err := l.from.Read(p[:min(len(p), 1<<16)])
	for _, c := range p[:n] {
		if !l.scan(c) {
			return 0, fmt.Errorf("%w: it has more than %d ranks, or entries in another list, which is the limit", ErrTooLarge, MaxEntries)
		}
	}
	l.needed += memoryPerByte * int64(n)
	if l.needed > l.memory {
		return 0, fmt.Errorf("%w: it would need more than the %d MiB of memory that are available", ErrTooLarge, l.memory>>20)
	}
	return n, err
}

// scan reports false at the comma before one entry too many.
func (l *limitedJSON) scan(c byte) bool {
	switch {
	case l.escape:
		l.escape = false
	case c == '"':
		l.quoted = !l.quoted
	case l.quoted:
		l.escape = c == '\\'
	case c == '[':
		l.open = append(l.open, container{list: true})
		l.needed += memoryPerEntry
	case c == '{':
		l.open = append(l.open, container{})
	case len(l.open) == 0: // the decoder reports that
	case c == ']' || c == '}':
		l.open = l.open[:len(l.open)-1]
	case c == ',':
		inner := &l.open[len(l.open)-1]
		if inner.list {
			l.needed += memoryPerEntry
		}
		inner.commas++
		return inner.commas < MaxEntries
	}
	return true
}
