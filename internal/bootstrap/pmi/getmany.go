package pmi

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// maxPipelined bounds the requests in flight, so that their replies fit in the socket's buffer.
const maxPipelined = 64

// GetMany returns the values of the keys that have one, and an error if any has none. Only Tutti's launcher takes
// several requests at once.
func (c *Client) GetMany(keys []string) (values map[string]string, err error) {
	if c.Foreign() {
		return GetEach(keys, c.Get)
	}
	values = make(map[string]string, len(keys))
	for some := range slices.Chunk(keys, maxPipelined) {
		err = cmp.Or(c.getPipelined(some, values), err)
	}
	return values, err
}

// GetEach implements GetMany by calling get for one key at a time.
func GetEach(keys []string, get func(key string) (string, error)) (values map[string]string, err error) {
	values = make(map[string]string, len(keys))
	for _, key := range keys {
		if value, failure := get(key); failure != nil {
			err = failure
		} else {
			values[key] = value
		}
	}
	return values, err
}

// getPipelined sends all the requests before it reads a reply. It matches replies by key, since those that the node has
// cached come first.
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
		reply, err = c.replies.Receive(c.read)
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
