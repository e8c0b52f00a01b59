package pmi

import (
	"encoding/hex"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// The requests about names are PMI-1's. The rest of what is here passes only between a rank that
// spawns, Tutti's launchers above it and below it, and the ranks that those start.
const (
	spawnsKey  = "spawns"  // in the greeting of a launcher that answers for the jobs that its ranks spawn
	spawnedKey = "spawned" // in the greeting of a rank that is to connect to its parents
	// ParentKey holds the name of their port.
	ParentKey = "tutti-parent"
)

// Adopts reports whether the launcher answers for the jobs that its ranks spawn.
func (c *Client) Adopts() bool { return c.greeting.Get(spawnsKey) == extras }

// Spawned reports whether the rank has parents.
func (c *Client) Spawned() bool { return c.greeting.Get(spawnedKey) != "" }

// Tie returns the client of a spawned job's launcher, which needs no greeting.
func Tie(fd int) *Client { return &Client{FD: fd} }

// Ask returns the reply to a request, whatever it says. The files go with it.
func (c *Client) Ask(request Message, fds ...int) (Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if fds == nil {
		err = c.send(request)
	} else { // the socket is empty, so this does not wait
		err = unix.Sendmsg(c.FD, request.Bytes(), unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
	}
	if err != nil {
		return nil, err
	}
	return c.receive()
}

// Done returns a reply that says so, and more.
func Done(words ...string) Message { return append(Message{"cmd", "done", "rc", "0"}, words...) }

// Refused returns the opposite.
func Refused(why string) Message { return Message{"cmd", "done", "rc", "-1", "why", Quote(why)} }

// OK reports whether a reply says that its request was met.
func (m Message) OK() bool { return m != nil && (m.Get("rc") == "" || m.Get("rc") == "0") }

// MostText is the most bytes that Quote keeps.
const MostText = 900

// Quote returns a value for any text, or for its start if it is long.
func Quote(text string) string { return hex.EncodeToString([]byte(text[:min(len(text), MostText)])) }

// Text is Get for a value from Quote.
func (m Message) Text(key string) string {
	text, _ := hex.DecodeString(m.Get(key)) // what is garbled says nothing
	return string(text)
}

// Number is Get for a number, and returns 0 for anything else.
func (m Message) Number(key string) int {
	n, _ := strconv.Atoi(m.Get(key))
	return n
}

// AboutNames reports whether a request is for Names.
func (m Message) AboutNames() bool {
	return slices.Contains([]string{"publish_name", "unpublish_name", "lookup_name"}, m.Get("cmd"))
}

// Names holds the ports that have been published, by service.
type Names map[string]string

// Answer takes a request that is about them.
func (n Names) Answer(request Message) Message {
	cmd, service := request.Get("cmd"), request.Get("service")
	reply := Message{"cmd", cmd[:len(cmd)-len("name")] + "result", "rc", "0"}
	switch port, known := n[service]; {
	case known == (cmd == "publish_name"):
		reply[3] = "-1"
	case cmd == "publish_name":
		n[service] = request.Get("port")
	case cmd == "unpublish_name":
		delete(n, service)
	default:
		reply = append(reply, "port", port)
	}
	return reply
}

// Line carries messages both ways, and waits in Go's poller.
type Line struct {
	file    *os.File
	decoder Decoder
}

// NewLine takes a socket over.
func NewLine(fd int) *Line {
	_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	return &Line{file: os.NewFile(uintptr(fd), "line")}
}

// Send never blocks: the other end reads each message before it can cause another. If that end has gone, Receive says so.
func (l *Line) Send(m Message) {
	if raw, err := l.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Send(int(fd), m.Bytes(), unix.MSG_NOSIGNAL) })
	}
}

// Receive returns the next message, or nil at the end.
func (l *Line) Receive() Message {
	for buf := make([]byte, MaxLine); ; {
		if m, err := l.decoder.Next(); m != nil || err != nil {
			return m
		}
		n, err := l.file.Read(buf)
		if err != nil {
			return nil
		}
		l.decoder.Feed(buf[:n])
	}
}

// Close closes the socket.
func (l *Line) Close() { l.file.Close() }
