package pmi

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// mostPipelined bounds the requests in flight, so that their replies fit in the socket's buffer.
const mostPipelined = 64

// GetMany returns the published values of those keys that have one. Tutti's launcher
// takes several requests at once; any other gets one at a time. The error is the last that a key met.
func (c *Client) GetMany(keys []string) (values map[string]string, err error) {
	values = make(map[string]string, len(keys))
	if !c.Foreign() {
		for some := range slices.Chunk(keys, mostPipelined) {
			if failure := c.getPipelined(some, values); failure != nil {
				err = failure
			}
		}
		return values, err
	}
	for _, key := range keys {
		if value, failure := c.Get(key); failure != nil {
			err = failure
		} else {
			values[key] = value
		}
	}
	return values, err
}

// getPipelined matches replies by key, since those that the node has cached come first.
func (c *Client) getPipelined(keys []string, values map[string]string) (missing error) {
	var requests []byte
	for _, key := range keys {
		requests = append(requests, Message{"cmd", "get", "kvsname", c.space, "key", key}.Bytes()...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.write(requests)
	for i := 0; i < len(keys) && err == nil; i++ {
		var reply Message
		reply, err = c.receive()
		if reply.Get("rc") == "0" {
			values[reply.Get("key")] = reply.Get("value")
		} else {
			missing = fault.New(fault.Other, "the launcher has no value for %s", reply.Get("key"))
		}
	}
	if err != nil {
		return fault.New(fault.Other, "lost the launcher during PMI get: %v", err)
	}
	return missing
}
