package pmi

import (
	"encoding/hex"
	"strconv"
)

// This file has the helpers for messages between a rank that spawns, its launcher, and the spawned job's launcher.

// ParentClient returns the client through which a spawned job's launcher talks to its parent. It sends no init.
func ParentClient(fd int) *Client { return &Client{fd: fd} }

// Ask sends a request, with any descriptors, and returns the reply even if that is a refusal.
func (c *Client) Ask(request Message, fds ...int) (Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := send(c.fd, request.Bytes(), fds...); err != nil {
		return nil, err
	}
	return c.receive()
}

// Done returns a reply that reports success, with further keys and values.
func Done(words ...string) Message { return append(Message{"cmd", "done", "rc", "0"}, words...) }

// Refused returns a reply that reports failure, with the reason under the key "why".
func Refused(why string) Message { return Message{"cmd", "done", "rc", "-1", "why", Quote(why)} }

// OK reports whether a reply reports success.
func (m Message) OK() bool { return m != nil && (m.Get("rc") == "" || m.Get("rc") == "0") }

// MaxText is the length at which Quote cuts a text off.
const MaxText = 900

// Quote encodes any text as a value.
func Quote(text string) string { return hex.EncodeToString([]byte(text[:min(len(text), MaxText)])) }

// Text returns the value of a key, decoded from the form that Quote gives it.
func (m Message) Text(key string) string {
	text, _ := hex.DecodeString(m.Get(key)) // a garbled value reads as empty or short
	return string(text)
}

// Number returns the value of a key as a number, or 0 if it is not one.
func (m Message) Number(key string) int {
	n, _ := strconv.Atoi(m.Get(key))
	return n
}
