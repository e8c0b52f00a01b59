package launch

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
)

// An agent first writes a line of greeting, whose start must never change: versions
// tell each other apart by the rest. Then both sides write frames, each a letter in gob
// as one line of base64: srun holds back an unfinished line, and spends time on each whole one.
const (
	greetingStart = "tutti-agent speaks "
	maxFrame      = 128 << 20 // a setup with the longest command line and the most hosts fits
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
			version = strings.TrimSuffix(version, "\n")
			if version != ownVersion() {
				return fmt.Errorf("it has another version of Tutti (%.100q, not %q): install the same on every host", version, ownVersion())
			}
			return nil
		}
		_, _ = chatter.Write(line)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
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
		var lines []byte
		for _, l := range letters {
			buf.Reset()
			if err := encoder.Encode(l); err != nil {
				return err
			}
			lines = append(base64.StdEncoding.AppendEncode(lines, buf.Bytes()), '\n')
		}
		_, err := w.Write(lines)
		return err
	}
}

// frameReader returns a function that reads the next letter. Its error is io.EOF however the stream ended.
func frameReader(r io.Reader) func() (letter, error) {
	registerMessages()
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxFrame)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) }) // whole ones only
	var frame bytes.Reader
	decoder := gob.NewDecoder(&frame)
	return func() (l letter, err error) {
		if !lines.Scan() && !errors.Is(lines.Err(), bufio.ErrTooLong) {
			return l, io.EOF
		}
		data, err := base64.StdEncoding.AppendDecode(nil, lines.Bytes())
		frame.Reset(data)
		if err != nil || decoder.Decode(&l) != nil || frame.Len() > 0 {
			return letter{}, errGarbled // gob's own error could quote a secret
		}
		return l, nil
	}
}
