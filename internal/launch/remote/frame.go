package remote

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/tutti-mpi/tutti/internal/launch/message"
)

// The child at the lower end of a link first writes a line of greeting. Its start must never change, since
// versions tell each other apart by the rest. Then both ends write frames. A frame is one message in gob, as
// one line of base64, since a starter may hold back an unfinished line, or spend time on each whole one.
const (
	greetingStart = "tutti-agent speaks "
	maxFrame      = 128 << 20 // a Setup with the longest command line and the most hosts fits
)

var errGarbled = errors.New("its messages are garbled, as when a login script writes in the background")

func ownVersion() string {
	release := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		release = build.Main.Version
	}
	return fmt.Sprintf("protocol %d of Tutti %s", message.Version(), release)
}

func greeting() string { return "\n" + greetingStart + ownVersion() + "\n" }

// readGreeting checks the child's version. It copies what comes before the greeting, such as a login script's text, to preamble.
func readGreeting(r *bufio.Reader, preamble io.Writer) error {
	for {
		line, err := r.ReadSlice('\n')
		if version, found := strings.CutPrefix(string(line), greetingStart); found && err == nil {
			version = strings.TrimSuffix(version, "\n")
			if version != ownVersion() {
				return fmt.Errorf("it has another version of Tutti (%.100q, not %q): install the same on every host", version, ownVersion())
			}
			return nil
		}
		_, _ = preamble.Write(line)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return io.EOF
		}
	}
}

// frameWriter returns a function that writes messages to w, all in one call.
func frameWriter(w io.Writer) func([]message.Envelope) error {
	message.Register()
	var buf bytes.Buffer
	encoder := gob.NewEncoder(&buf)
	return func(messages []message.Envelope) error {
		var lines []byte
		for _, m := range messages {
			buf.Reset()
			if err := encoder.Encode(m); err != nil {
				return err
			}
			lines = append(base64.StdEncoding.AppendEncode(lines, buf.Bytes()), '\n')
		}
		_, err := w.Write(lines)
		return err
	}
}

// frameReader returns a function that reads the next message. Its error is io.EOF however the stream ended.
func frameReader(r io.Reader) func() (message.Envelope, error) {
	message.Register()
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxFrame)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) }) // whole lines only
	var frame bytes.Reader
	decoder := gob.NewDecoder(&frame)
	return func() (m message.Envelope, err error) {
		scanned := lines.Scan()
		if !scanned && !errors.Is(lines.Err(), bufio.ErrTooLong) {
			return m, io.EOF
		}
		data, err := base64.StdEncoding.AppendDecode(nil, lines.Bytes())
		if err == nil {
			frame.Reset(data)
			err = decoder.Decode(&m)
		}
		if err != nil || frame.Len() > 0 {
			return message.Envelope{}, errGarbled // gob's own error could quote a secret
		}
		return m, nil
	}
}
