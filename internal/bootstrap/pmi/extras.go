package pmi

import (
	"encoding/hex"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal"
)

// Tutti's launcher takes some requests beyond PMI-1, and names their version in its greeting.
const (
	extrasKey = "tutti"
	extras    = "2"
	notesKey  = "notes"
	// versionKey is for internal.Version, on which the layout of the ranks' shared memory depends.
	versionKey = "version"
)

func (c *Client) hasExtras() bool { return c.greeting.Get(extrasKey) == extras }

// Where returns the text for one of this process's return addresses, or "" if the launcher does not say.
func (c *Client) Where(addr uintptr) string {
	if !c.hasExtras() {
		return ""
	}
	reply, _ := c.call("where_result", "cmd", "where", "address", strconv.Itoa(int(addr)))
	text, _ := hex.DecodeString(reply.Get("text"))
	return string(text)
}

// AnswerWhere returns the reply to such a request.
func AnswerWhere(request Message, find func(addr uintptr) string) Message {
	addr, _ := request.Int("address") // what is no number names no place
	text := []byte(find(uintptr(addr)))
	return Message{"cmd", "where_result", "rc", "0", "text", hex.EncodeToString(text[:min(len(text), MaxValue/2)])}
}

// Interrupted reports whether the job is in the grace period after a signal. A rank that
// has exited is then no reason to end the others, which may still be saving their work.
func (c *Client) Interrupted() bool {
	if c == nil || !c.hasExtras() {
		return false
	}
	reply, _ := c.call("interrupted_result", "cmd", "interrupted")
	return reply.Get("value") == "true"
}

// AnswerInterrupted returns the reply to such a request.
func AnswerInterrupted(interrupted bool) Message {
	return Message{"cmd", "interrupted_result", "rc", "0", "value", strconv.FormatBool(interrupted)}
}

// OfferNotes has the next barriers say that this rank can leave notes for hang reports.
func (c *Client) OfferNotes() { c.noting = c.hasExtras() && !c.OtherVersion() }

// OtherVersion reports whether the launcher is Tutti's, but cannot read this rank's shared memory.
func (c *Client) OtherVersion() bool {
	return !c.Foreign() && c.greeting.Get(versionKey) != internal.VersionText()
}

// Watched reports whether every rank had done so at the last barrier.
func (c *Client) Watched() bool { return c.watched }

// ShowNotes hands the launcher a node's shared file, and gets no reply.
func (c *Client) ShowNotes(fd, offset, ranks int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line := Message{"cmd", "notes", "offset", strconv.Itoa(offset), "ranks", strconv.Itoa(ranks)}.Bytes()
	// The socket is empty, so this does not wait. If the kernel refuses, the job runs without reports.
	_ = unix.Sendmsg(c.FD, line, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL)
}

// Starting reports whether a rank that offers notes is waiting for the others to call MPI_Init.
func (s *Server) Starting(rank int) bool { return s.members[rank].waiting && s.members[rank].noting }
