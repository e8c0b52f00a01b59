package procfs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// File returns what a descriptor of the process leads to: a path, or a text such as "pipe:[1234]". It is empty if there is none.
func (p Process) File(fd int) string {
	target, _ := os.Readlink(p.shared("fd/" + strconv.Itoa(fd)))
	return target
}

// Files returns what each of the process's open descriptors leads to.
func (p Process) Files() (files []string) {
	for _, fd := range numbered(p.shared("fd")) {
		files = append(files, p.File(fd))
	}
	return files
}

// ReadsOutputOf reports whether the process may be the reader of another's standard output or error.
func (p Process) ReadsOutputOf(writer Process) bool {
	stdout, stderr := writer.File(1), writer.File(2)
	for _, fd := range numbered(p.shared("fd")) {
		file := p.File(fd)
		link, err := os.Lstat(p.shared("fd/" + strconv.Itoa(fd)))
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

func (p Process) fileInfo(fd int) string {
	text, _ := os.ReadFile(p.shared("fdinfo/" + strconv.Itoa(fd)))
	return string(text)
}

// TimerArmed reports whether a timerfd of the process is armed.
func (p Process) TimerArmed(fd int) bool {
	info := p.fileInfo(fd)
	return value(info, "it_value") != "(0, 0)" || value(info, "it_interval") != "(0, 0)"
}

// EpollSet returns the descriptors in an epoll set of the process.
func (p Process) EpollSet(fd int) (fds []int) {
	for line := range strings.Lines(p.fileInfo(fd)) {
		var member int
		if _, err := fmt.Sscanf(line, "tfd: %d", &member); err == nil {
			fds = append(fds, member)
		}
	}
	return fds
}
