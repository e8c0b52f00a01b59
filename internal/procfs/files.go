package procfs

import (
	"os"
	"strconv"
	"strings"
)

// File returns what a descriptor of the process leads to: a path, or a text such as "pipe:[1234]". It is empty if there is none.
func (p Process) File(fd int) string {
	target, _ := os.Readlink(path(p.PID, "fd/"+strconv.Itoa(fd)))
	return target
}

// Files returns what File does for each open descriptor.
func (p Process) Files() (files []string) {
	for _, fd := range numbered(path(p.PID, "fd")) {
		files = append(files, p.File(fd))
	}
	return files
}

// ReadsOutputOf reports whether the process may be the reader of another's standard output or error.
func (p Process) ReadsOutputOf(writer Process) bool {
	stdout, stderr := writer.File(1), writer.File(2)
	for _, fd := range numbered(path(p.PID, "fd")) {
		file := p.File(fd)
		link, err := os.Lstat(path(p.PID, "fd/"+strconv.Itoa(fd)))
		readable := err == nil && link.Mode()&0o400 != 0
		switch {
		case strings.HasPrefix(file, "pipe:") && readable && (file == stdout || file == stderr):
			return true
		case strings.HasSuffix(file, "/ptmx"):
			return true
		case strings.HasPrefix(file, "socket:") && strings.HasPrefix(stdout, "socket:"): // each end has its own name
			return true
		}
	}
	return false
}
