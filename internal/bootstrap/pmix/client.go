//go:build pmix && cgo

package pmix

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Client is a rank's connection to its node's PMIx server. It implements bootstrap.Launcher. A process can have only one.
type Client struct {
	rank, size, universe int

	appNum    value
	appNumErr error

	mu     sync.Mutex // one call at a time, so that none starts while the library is finalized
	pairs  string     // what this rank has put
	fences int

	finalized atomic.Bool
}

// Connect loads the library, and connects to the server that the process's environment names.
func Connect() (*Client, error) {
	if err := load(); err != nil {
		return nil, err
	}
	rank, err := initialize()
	if err != nil { // the library would go on as a world of one
		return nil, fmt.Errorf("cannot reach its PMIx server: %w", err)
	}
	watchServer()
	size, err := getFact(wholeJob, "", jobSizeKey)
	if err != nil {
		return nil, err
	}
	if rank >= size.number {
		return nil, fmt.Errorf("PMIx calls this process rank %d of %d", rank, size.number)
	}
	// These are read now because a later session may ask for them after Finalize.
	universe, _ := getFact(wholeJob, "", universeSizeKey) // 0 is not known
	c := &Client{rank: rank, size: size.number, universe: universe.number}
	c.appNum, c.appNumErr = getFact(uint32(rank), "", appNumKey)
	return c, nil
}

// Rank implements bootstrap.Launcher.
func (c *Client) Rank() int { return c.rank }

// Size implements bootstrap.Launcher.
func (c *Client) Size() int { return c.size }

// AppNum implements bootstrap.Launcher.
func (c *Client) AppNum() (int, error) { return c.appNum.number, c.appNumErr }

// UniverseSize implements bootstrap.Launcher.
func (c *Client) UniverseSize() int { return c.universe }

// OnExit implements bootstrap.Launcher.
func (c *Client) OnExit(gone func()) {
	go func() {
		awaitServerLost()
		gone()
	}()
}

// abortPatience bounds the wait for a server that does not answer.
const abortPatience = 2 * time.Second

// Abort takes no lock, since another thread may be waiting in a call.
func (c *Client) Abort(status int) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if c.finalized.Load() {
			_, _ = initialize() // without it the abort fails, and the caller exits anyway
		}
		abort(status)
	}()
	select {
	case <-done:
	case <-time.After(abortPatience):
	}
}

// Finalize implements bootstrap.Launcher.
func (c *Client) Finalize() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.finalized.Store(true)
	return finalize()
}
