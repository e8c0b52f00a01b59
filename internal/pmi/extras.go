package pmi

import (
	"encoding/hex"
	"os"
	"strconv"
)

// Tutti's launcher takes some requests beyond PMI-1, and names their version in its greeting.
const (
	extrasKey = "tutti"
	extras    = "1"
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
