// Package pmi speaks PMI-1, the text protocol through which ranks find each
// other. Each request and each reply is one line of key=value words.
//
// Client is the rank's side, and Supervisor adds the requests that only Tutti's
// launcher takes. Server and Store are the launcher's side.
package pmi

import (
	"bytes"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Limits in bytes. Keys and values must be shorter than theirs, since servers
// written in C count a terminator.
const (
	MaxName  = 256
	MaxKey   = 64
	MaxValue = 1024
	MaxLine  = 2048
)

// maxReply bounds a line from the launcher. Slurm sends PMI_process_mapping whole, with up to a block for each rank.
const maxReply = 64 << 20

// Message is one line: its keys and values in turn, starting with "cmd".
type Message []string

// Get returns the value of a key, or "" if the message lacks it.
func (m Message) Get(key string) string {
	for i := 0; i+1 < len(m); i += 2 {
		if m[i] == key {
			return m[i+1]
		}
	}
	return ""
}

// Bytes returns the line, with its newline.
func (m Message) Bytes() []byte {
	line := make([]byte, 0, 128)
	for i := 0; i+1 < len(m); i += 2 {
		if i > 0 {
			line = append(line, ' ')
		}
		line = append(append(append(line, m[i]...), '='), m[i+1]...)
	}
	return append(line, '\n')
}

// CheckPair reports whether every server can store a key and its value.
func CheckPair(key, value string) error {
	if key == "" || len(key) >= MaxKey || strings.ContainsAny(key, " =\n\x00") {
		return fault.New(fault.Arg, "PMI key %q must be 1 to %d bytes, without spaces or '='", key, MaxKey-1)
	}
	if len(value) >= MaxValue || strings.ContainsAny(value, " =\n\x00") {
		return fault.New(fault.Arg, "the PMI value of %s (%d bytes) must be under %d bytes, without spaces or '='", key, len(value), MaxValue)
	}
	return nil
}

// decoder cuts a stream into messages, however it arrives.
type decoder struct {
	pending []byte
	buf     [MaxLine]byte
}

// receive returns the next message, whose line must be shorter than limit. It calls read for more of the stream as
// often as it takes.
func (d *decoder) receive(limit int, read func([]byte) (int, error)) (Message, error) {
	for length := 0; ; {
		more, rest, whole := bytes.Cut(d.pending[length:], []byte{'\n'})
		length += len(more)
		line := d.pending[:length]
		if length >= limit {
			return nil, fault.New(fault.Other, "PMI line starting %q is over %d bytes", line[:32], limit)
		}
		if whole {
			d.pending = rest
			return parse(string(line))
		}
		n, err := read(d.buf[:])
		if err != nil {
			return nil, err
		}
		d.pending = append(d.pending, d.buf[:n]...)
	}
}

func parse(line string) (m Message, err error) {
	for word := range strings.SplitSeq(line, " ") {
		// Words without '=' are the rest of a free-text "msg", which nothing needs.
		if key, value, ok := strings.Cut(word, "="); ok {
			m = append(m, key, value)
		}
	}
	if m.Get("cmd") == "" {
		return nil, fault.New(fault.Other, "PMI line %.80q names no command", line)
	}
	return m, nil
}
