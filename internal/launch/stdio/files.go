package stdio

import (
	"cmp"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// SetRanks must be called before any rank has output. It creates their files, so that a bad name stops the job before it starts.
func (c *Console) SetRanks(ranks Ranks) error {
	c.ranks = ranks
	if c.format.Files == [2]string{} {
		return nil
	}
	c.spareFDs = (proc.DescriptorLimit() - proc.DescriptorsFor(len(ranks.Nodes))) / 2
	last := unix.Stderr
	if c.Merged {
		last = unix.Stdout
	}
	for rank := range ranks.Nodes {
		for fd := unix.Stdout; fd <= last; fd++ {
			if _, err := c.fileSink(message.Stream{Rank: rank, FD: fd}); err != nil {
				return fault.New(fault.Arg, "cannot write the ranks' output: %v", err)
			}
		}
	}
	return nil
}

// fileSink returns the sink of a stream's file, or nil if it has none. Streams whose files have one name share it.
func (c *Console) fileSink(s message.Stream) (*sink, error) {
	pattern := c.format.Files[s.FD-unix.Stdout]
	if pattern == "" {
		return nil, nil
	}
	path := string(c.source(s).expand(nil, pattern, 0))
	c.filesMu.Lock()
	defer c.filesMu.Unlock()
	if known := c.files[path]; known != nil {
		return known, nil
	}
	var target unix.Stat_t
	if unix.Stat(path, &target) == nil { // as with /dev/stdout, mpirun's own output must not be emptied
		for fd, own := range map[int]*sink{unix.Stdout: c.stdout, unix.Stderr: c.stderr} {
			if isFile(fd, &target) {
				return own, nil
			}
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	out := &outputFile{path: path, file: file}
	if !c.format.Copy {
		out.fallback = c.standardSink(s)
	}
	if len(c.files) >= c.spareFDs {
		out.file, err = nil, file.Close()
	}
	c.files[path] = newSink(out, c.interrupted)
	return c.files[path], err
}

// closeFiles returns an error if any write to a file has failed. A network file system may say so only now.
func (c *Console) closeFiles() (err error) {
	c.filesMu.Lock()
	defer c.filesMu.Unlock()
	for _, s := range c.files {
		err = cmp.Or(err, s.err)
		if file := s.out.(*outputFile).file; file != nil {
			err = cmp.Or(err, file.Close())
		}
	}
	return err
}

// outputFile appends to a file. What it cannot write there goes to mpirun's own output, if it does not go there anyway.
type outputFile struct {
	path     string
	file     *os.File // nil if descriptors are short, and it is then opened for each write
	fallback *sink
}

func (f *outputFile) Write(text []byte) (n int, err error) {
	if f.file != nil {
		n, err = f.file.Write(text)
	} else {
		n, err = appendTo(f.path, text)
	}
	if n < len(text) && f.fallback != nil {
		w := &writer{sink: f.fallback}
		w.write(text[n:])
		w.close()
	}
	return n, err
}

func appendTo(path string, text []byte) (int, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(text)
	return n, cmp.Or(err, file.Close())
}

// tee is a stream that goes to a file and to mpirun's own output.
type tee struct{ file, console *writer }

func (t tee) write(text []byte) bool {
	t.file.write(text)
	return t.console.write(text)
}

func (t tee) close() {
	t.console.close()
	t.file.close()
}
