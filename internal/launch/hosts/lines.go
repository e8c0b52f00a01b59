package hosts

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// ReadLines calls add with each line of a file that a user has written, whatever its byte order mark
// and line ends. Errors name the kind of file, such as "host file", or the path and the line.
func ReadLines(path, kind string, add func(number int, line string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return fault.New(fault.Arg, "%s: %v", kind, err)
	}
	defer file.Close()
	return scanLines(file, path, kind, add)
}

func scanLines(file io.Reader, path, kind string, add func(number int, line string) error) error {
	number := 0
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	for lines.Scan() {
		// A carriage return alone ends a line too, or a comment would hide the lines after it.
		for line := range strings.SplitSeq(strings.TrimRight(lines.Text(), "\r"), "\r") {
			number++
			if err := add(number, line); err != nil {
				return fault.New(fault.Arg, "%s:%d: %v", path, number, err)
			}
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fault.New(fault.Arg, "%s:%d: the line is too long", path, number+1)
	} else if err != nil {
		return fault.New(fault.Arg, "%s: %v", kind, err)
	}
	return nil
}
