//go:build pmix && cgo

package pmix

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// A server need not keep what a fence collects, and that of Open MPI 5.0.11 does not. It then asks the owner's node, and
// waits for ever if the key is missing or that node's ranks have all exited. So no rank asks for a key that may be
// missing: at each fence every rank puts one value, with all its pairs so far as lines of key=value.

// LosesValuesAtExit marks the launcher for bootstrap.KeepsValues.
func (*Client) LosesValuesAtExit() {}

// pairsKey has the number of the fence, since PMIx does not reliably replace a value.
func (c *Client) pairsKey() string { return "tutti-pairs-" + strconv.Itoa(c.fences) }

// owner returns the rank that puts a key, by the rule of bootstrap.Launcher.
func owner(key string) int {
	rank, _ := strconv.Atoi(key[strings.LastIndexByte(key, '-')+1:]) // 0 unless it is a number
	return rank
}

// Put implements bootstrap.Launcher.
func (c *Client) Put(key, value string) error {
	if err := pmi.CheckPair(key, value); err != nil {
		return err
	}
	if owner(key) != c.rank {
		return fmt.Errorf("rank %d may not put the key %s", c.rank, key)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pairs += key + "=" + value + "\n"
	return nil
}

// Fence also has the library fetch and cache the values of rank 0, before that can exit.
func (c *Client) Fence() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fences++
	if err := put(c.pairsKey(), "\n"+c.pairs); err != nil {
		return err
	}
	if err := fence(); err != nil {
		return err
	}
	if _, err := startGet(0, c.pairsKey())(); err != nil {
		return err
	}
	return barrier()
}

// Get waits without the lock, so that a get that nobody needs any more cannot hold Finalize up.
func (c *Client) Get(key string) (string, error) {
	c.mu.Lock()
	wait := startGet(owner(key), c.pairsKey())
	c.mu.Unlock()
	pairs, err := wait()
	_, rest, found := strings.Cut(pairs, "\n"+key+"=")
	if !found {
		return "", cmp.Or(err, fmt.Errorf("no value has been put for %s", key))
	}
	value, _, _ := strings.Cut(rest, "\n")
	return value, nil
}

// GetMany implements bootstrap.Launcher.
func (c *Client) GetMany(keys []string) (map[string]string, error) { return pmi.GetEach(keys, c.Get) }
