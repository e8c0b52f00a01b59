package pmi

import (
	"encoding/hex"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Tutti's launcher takes some requests beyond PMI-1, and names their version in its greeting.
const (
	extrasKey = "tutti"
	extras    = "1"
	notesKey  = "notes"
)

func (c *Client) hasExtras() bool { return c.greeting.Get(extrasKey) == extras }

// Where returns the text for one of this process's return addresses, or "" if the launcher does not say.
func (c *Client) Where(addr uintptr) string {
	if !c.hasExtras() {
		return ""
	}
	reply, _ := c.call("where_result", "cmd", "where", "pid", strconv.Itoa(os.Getpid()), "address", strconv.Itoa(int(addr)))
	text, _ := hex.DecodeString(reply.Get("text"))
	return string(text)
}

// AnswerWhere returns the reply to such a request.
func AnswerWhere(request Message, find func(pid int, addr uintptr) string) Message {
	pid, _ := request.Int("pid") // what is no number names no place
	addr, _ := request.Int("address")
	text := []byte(find(pid, uintptr(addr)))
	return Message{"cmd", "where_result", "rc", "0", "text", hex.EncodeToString(text[:min(len(text), MaxValue/2)])}
}

// OfferNotes has the next barriers say that this rank can leave notes for hang reports.
func (c *Client) OfferNotes() { c.noting = c.hasExtras() }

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
