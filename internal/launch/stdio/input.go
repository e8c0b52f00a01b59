package stdio

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/message"
)

// A rank 0 on mpirun's host inherits its standard input. For one on another host, the
// supervisor calls ReadInput and the agent WriteInput, with one unacknowledged piece at a time.

const (
	maxInput = 256 << 10
	// foregroundPoll is how often a job in the background checks whether the terminal has become its own.
	foregroundPoll = 250 * time.Millisecond
)

// ReadInput waits for the next piece of this process's standard input.
func ReadInput() message.Input {
	for buf := make([]byte, maxInput); ; {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, -1); err != nil {
			continue // a signal came
		}
		// Reading a terminal from the background would stop the job.
		if group, err := unix.IoctlGetUint32(unix.Stdin, unix.TIOCGPGRP); err == nil && int(group) != unix.Getpgrp() {
			time.Sleep(foregroundPoll)
			continue
		}
		n, err := unix.Read(unix.Stdin, buf)
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return message.Input{Data: buf[:max(n, 0)]}
		}
	}
}

// WriteInput writes a piece to rank 0's pipe and acknowledges it, unless the rank has closed its end. An empty piece closes the pipe.
func WriteInput(pipe *os.File, in message.Input, send func(event any)) {
	if len(in.Data) == 0 {
		pipe.Close()
	} else if _, err := pipe.Write(in.Data); err == nil {
		send(message.InputAck{})
	}
}
