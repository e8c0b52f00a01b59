package launch

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// promptDelay is how long an unfinished line waits for its end before it is shown.
	promptDelay = 50 * time.Millisecond
	// C's stdio writes to a pipe in blocks, cut anywhere. Such a cut is no prompt,
	// and the rest of the line may be long in coming.
	stdioBlock = 4096
	blockDelay = 30 * time.Second
	// maxHeld is the most of one line that is kept back.
	maxHeld = 64 << 10
)

// pipes takes in the ranks' output.
type pipes struct {
	merged bool // standard output and error lead to one place
	open   func(stream) outlet
	pumps  sync.WaitGroup
	inUse  sync.Map // its keys are the *pipeReader of each pump
}

// outlet is where one stream goes.
type outlet interface {
	write(text []byte) (open bool)
	close()
}

// attach returns the descriptors for a rank's output, and a function that closes them.
func (p *pipes) attach(rank int) (stdout, stderr int, release func(), err error) {
	stdout, err = p.pipe(stream{rank, unix.Stdout})
	if err != nil {
		return 0, 0, nil, err
	}
	if p.merged { // one pipe keeps the order between the two
		return stdout, stdout, func() { unix.Close(stdout) }, nil
	}
	stderr, err = p.pipe(stream{rank, unix.Stderr})
	if err != nil {
		unix.Close(stdout)
		return 0, 0, nil, err
	}
	return stdout, stderr, func() { unix.Close(stdout); unix.Close(stderr) }, nil
}

func (p *pipes) pipe(s stream) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	p.carry(polled(ends[0]), s)
	return ends[1], nil
}

func (p *pipes) carry(from *os.File, s stream) {
	to, r := p.open(s), &pipeReader{file: from}
	p.inUse.Store(r, nil)
	p.pumps.Go(func() {
		pump(r, to)
		p.inUse.Delete(r)
		from.Close() // if nobody reads any more, the rank now gets SIGPIPE, as in any pipeline
	})
}

// drain ends each pump once it has copied what its pipe holds, even if a process still has the pipe open.
func (p *pipes) drain() {
	for r := range p.inUse.Range {
		r.(*pipeReader).drain()
	}
}

type timedReader interface {
	Read([]byte) (int, error)
	SetReadDeadline(time.Time) error
}

// pump copies whole lines, and the start of a line if its end does not follow soon.
func pump(from timedReader, to outlet) {
	defer to.close()
	var held []byte
	var due time.Time
	for buf := make([]byte, stdioBlock); ; {
		n, err := from.Read(buf)
		wasHeld := len(held)
		held = append(held, buf[:n]...)
		ready := len(held)
		if end := bytes.LastIndexByte(buf[:n], '\n'); end >= 0 {
			ready = wasHeld + end + 1
		} else if err == nil && ready < maxHeld {
			ready = 0
		}
		if ready > 0 && !to.write(held[:ready]) || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		held = held[:copy(held, held[ready:])]

		soon := time.Now().Add(promptDelay)
		switch {
		case len(held) == 0:
			due = time.Time{}
		case n%stdioBlock == 0:
			due = soon.Add(blockDelay)
		case ready > 0 || wasHeld == 0 || due.After(soon): // else a steady drip of dots would never show
			due = soon
		}
		_ = from.SetReadDeadline(due) // a pipe always takes one
		if n == len(buf) && n < maxHeld {
			buf = make([]byte, 2*n)
		}
	}
}
