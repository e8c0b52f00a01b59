package bind

import (
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/check"
	"github.com/tutti-mpi/tutti/internal/core"
)

// checkHooks returns what --check needs of this binding. A finding ends the job whatever the error handler, since it
// is not an error that a call could return.
func checkHooks(p *core.Process) check.Binding {
	return check.Binding{Name: stubName, End: func(finding string) {
		flushed := make(chan struct{})
		go func() {
			program.Libc.FlushStdout()
			close(flushed)
		}()
		select {
		case <-flushed:
		case <-time.After(time.Second): // another thread has locked the stream
		}
		fmt.Fprintln(os.Stderr, "tutti:", finding)
		p.Abort(1)
	}}
}

// stubName turns the name of stubCommDup into "MPI_Comm_dup", and that of any other function into "".
func stubName(function string) string {
	_, stub, found := strings.Cut(function, "/bind.(*call).stub")
	if !found {
		return ""
	}
	name := []rune("MPI_" + stub[:1])
	for _, letter := range stub[1:] {
		if unicode.IsUpper(letter) {
			name = append(name, '_')
		}
		name = append(name, unicode.ToLower(letter))
	}
	return string(name)
}
