package launch

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
)

// An agent first writes a line of greeting, whose start must never change: versions
// tell each other apart by the rest. Then both sides write frames, each a length, a
// letter in gob, and a newline, without which srun would hold the frame back.
const (
	greetingStart = "tutti-agent speaks "
	maxFrame      = 64 << 20 // a setup with the longest command line and the most hosts fits
)

var errGarbled = errors.New("its messages are garbled, as when a login script writes in the background")

func ownVersion() string {
	release := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		release = build.Main.Version
	}
	return fmt.Sprintf("protocol %d of Tutti %s", protocol, release)
}

func greeting() string { return "\n" + greetingStart + ownVersion() + "\n" }

// awaitGreeting copies what comes before the greeting, such as a login script's text, to chatter.
func awaitGreeting(r *bufio.Reader, chatter io.Writer) error {
	for {
		line, err := r.ReadSlice('\n')
		if version, found := strings.CutPrefix(string(line), greetingStart); found && err == nil {
			if version = strings.TrimSuffix(version, "\n"); version != ownVersion() {
				return fmt.Errorf("it has another version of Tutti (%.100q, not %q): install the same on every host", version, ownVersion())
			}
			return nil
		}
		if _, _ = chatter.Write(line); err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return io.EOF
		}
	}
}

// frameWriter returns a function that writes letters to w, all in one call.
func frameWriter(w io.Writer) func([]letter) error {
	registerMessages()
	var buf bytes.Buffer
	encoder := gob.NewEncoder(&buf)
	return func(letters []letter) error {
		buf.Reset()
		for _, l := range letters {
			buf.WriteString("size")
			start := buf.Len()
			if err := encoder.Encode(l); err != nil {
				return err
			}
			binary.BigEndian.PutUint32(buf.Bytes()[start-4:], uint32(buf.Len()-start))
			buf.WriteByte('\n')
		}
		_, err := w.Write(buf.Bytes())
		return err
	}
}

// frameReader returns a function that reads the next letter. Its error is io.EOF however the stream ended.
func frameReader(r io.Reader) func() (letter, error) {
	registerMessages()
	var buf bytes.Buffer
	decoder := gob.NewDecoder(&buf)
	return func() (l letter, err error) {
		var size uint32
		if binary.Read(r, binary.BigEndian, &size) != nil {
			return l, io.EOF
		}
		if size > maxFrame {
			return l, errGarbled
		}
		buf.Reset()
		if _, err := io.CopyN(&buf, r, int64(size)+1); err != nil { // memory follows the bytes, not the claim
			return l, io.EOF
		}
		if buf.Bytes()[size] != '\n' || decoder.Decode(&l) != nil || buf.Len() != 1 { // gob's error could quote a secret
			return letter{}, errGarbled
		}
		return l, nil
	}
}
