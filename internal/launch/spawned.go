package launch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/spawn"
)

// parents is a spawned job's way to those above it. Package spawn describes what they say.
type parents struct {
	tie  *pmi.Client
	line *pmi.Line

	number int
	seats  []pmi.Message // that were given to the job

	gone    chan struct{} // closed when they have ended, or have given the job up
	setGone func()

	hearing sync.Once
	settled chan struct{} // closed once the spawning rank has said:
	joined  bool

	mu      sync.Mutex
	reasons []string
	cut     bool // the job was ended early
}

// Spawned is the main function of the launcher that a rank runs for MPI_Comm_spawn. It is the
// job's supervisor and, on one machine, its agent too, since what is above it cleans up after it.
func Spawned(args []string) int {
	programs, err := spawn.Decode(args)
	if err != nil {
		return Report(err)
	}
	closeInherited()
	above := &parents{tie: pmi.Tie(spawn.TieFD), line: pmi.NewLine(spawn.LineFD), settled: make(chan struct{}), gone: make(chan struct{})}
	above.setGone = sync.OnceFunc(func() { close(above.gone) })
	go func() {
		above.tie.AwaitHangUp()
		above.setGone()
	}()
	var said bytes.Buffer
	complaints = &said
	var status int
	if j, err := above.plan(programs); err != nil {
		status = Report(err)
	} else {
		status = j.Run()
	}
	above.conclude(status, strings.TrimSpace(strings.TrimPrefix(said.String(), "tutti:")))
	return status
}

// closeInherited closes the rank's own files, whose readers may be waiting for their end.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc they stay
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 && fd > spawn.LineFD {
			unix.Close(fd)
		}
	}
	unix.CloseOnExec(spawn.TieFD)
	unix.CloseOnExec(spawn.LineFD)
}

func (a *parents) ask(request pmi.Message, fds ...int) pmi.Message {
	reply, err := a.tie.Ask(request, fds...)
	if err != nil {
		return pmi.Refused("lost the launcher: " + err.Error())
	}
	return reply
}

// plan has the job adopted, and makes the command line that mpirun would get for it.
func (a *parents) plan(programs []spawn.Program) (*Job, error) {
	a.number = a.ask(pmi.Message{"cmd", "number"}).Number("job")
	terms := a.ask(pmi.Message{"cmd", "adopt", "job", strconv.Itoa(a.number), "pid", strconv.Itoa(os.Getpid())})
	if !terms.OK() {
		return nil, errors.New(terms.Text("why"))
	}
	if err := a.pipeOutput(terms.Get("output")); err != nil {
		return nil, err
	}
	// What the environment says of these is meant for the first job.
	args := []string{"--profile=", "--trace=", "--timeout=0", "--bind-to=none", "--map-by=slot"}
	args = append(args, strings.FieldsFunc(terms.Text("flags"), func(r rune) bool { return r == 0 })...)
	for i, p := range programs {
		part, err := a.arguments(p)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			args = append(args, ":")
		}
		args = append(args, part...)
	}
	j, err := Parse(args, os.Environ())
	if err == nil {
		j.above, j.notes = a, nil
	}
	return j, err
}

// pipeOutput gives the job pipes of its own, so that its lines are not mixed with its parent's.
func (a *parents) pipeOutput(how string) error {
	for _, fds := range map[string][][]int{"merged": {{unix.Stdout, unix.Stderr}}, "apart": {{unix.Stdout}, {unix.Stderr}}}[how] {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return os.NewSyscallError("pipe", err)
		}
		if reply := a.ask(pmi.Message{"cmd", "output", "fd", strconv.Itoa(fds[0])}, ends[0]); !reply.OK() {
			return errors.New(reply.Text("why"))
		}
		for _, fd := range fds {
			_ = unix.Dup3(ends[1], fd, 0) // both are valid
		}
		unix.Close(ends[0])
		unix.Close(ends[1])
	}
	return nil
}

func (a *parents) arguments(p spawn.Program) (args []string, err error) {
	if p.Host == "" && p.HostFile == "" {
		p.Host, err = a.place(p.Count)
		if err != nil {
			return nil, err
		}
	}
	args = []string{"-n", strconv.Itoa(p.Count)}
	add := func(flag, value string) {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	add("-host", p.Host)
	add("-hostfile", p.HostFile)
	add("-wdir", p.Dir)
	for entry := range strings.SplitSeq(p.Env, "\n") {
		if entry != "" && !strings.Contains(entry, "=") {
			return nil, fmt.Errorf("the env hint has the line %q: want NAME=VALUE", entry)
		}
		add("-env", entry)
	}
	for _, word := range p.Args {
		args = append(args, "--"+wordFlag, word)
	}
	for _, folder := range filepath.SplitList(p.Path) {
		if file, err := filepath.Abs(filepath.Join(folder, p.Command)); err == nil && !filepath.IsAbs(p.Command) {
			if _, err := findProgram(file, "", ""); err == nil {
				return append(args, "--", file), nil
			}
		}
	}
	return append(args, "--", p.Command), nil
}

// place returns the value of -host for so many ranks.
func (a *parents) place(ranks int) (string, error) {
	var list []string
	for ranks > 0 {
		seat := a.ask(pmi.Message{"cmd", "place", "want", strconv.Itoa(ranks)})
		if seat.Number("ranks") <= 0 {
			return "", errors.New(seat.Text("why"))
		}
		a.seats, list, ranks = append(a.seats, seat), append(list, seat.Get("host")+":"+seat.Get("ranks")), ranks-seat.Number("ranks")
	}
	return strings.Join(list, ","), nil
}

// runSpawned is guard and Agent in one.
func (j *Job) runSpawned(counts []int) int {
	lifeline, words, err := os.Pipe()
	if err != nil {
		return Report(err)
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGUSR1, unix.SIGUSR2, showSignal)
	go func() {
		for sig := range signals {
			_, _ = words.Write([]byte{byte(sig.(syscall.Signal))}) // its reader lasts as long
		}
	}()
	var texts []string
	for _, count := range counts {
		texts = append(texts, strconv.Itoa(count))
	}
	status, err := j.runHere(texts, lifeline)
	if err != nil {
		return Report(err)
	}
	return status
}

// port returns the name that the ranks are to call.
func (a *parents) port(far bool) string {
	a.line.Send(pmi.Message{"cmd", "port", "far", map[bool]string{true: "1", false: "0"}[far]})
	name := a.line.Receive().Get("name")
	a.hearing.Do(func() {
		go func() {
			a.joined = name != "" && a.line.Receive().Get("cmd") == "joined"
			close(a.settled)
			if !a.joined {
				a.setGone()
			}
		}()
	})
	return name
}

// keep takes the lines that mpirun would end with.
func (a *parents) keep(reasons []string, cut bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reasons, a.cut = reasons, cut
}

// conclude tells how the job has ended: to the spawning rank if that still waits, and else to whoever answers for the job.
func (a *parents) conclude(status int, complaint string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, seat := range a.seats {
		a.ask(slices.Concat(pmi.Message{"cmd", "vacate"}, seat))
	}
	a.hearing.Do(func() { close(a.settled) })
	why := cmp.Or(complaint, strings.Join(a.reasons, "; "), "they have exited without calling MPI_Init from C or Fortran")
	a.line.Send(pmi.Message{"cmd", "failed", "why", pmi.Quote(why)})
	end := pmi.Message{"cmd", "ended"}
	<-a.settled
	if a.joined {
		for _, reason := range a.reasons {
			a.ask(pmi.Message{"cmd", "reason", "text", pmi.Quote(fmt.Sprintf("spawned job %d: %s", a.number, reason))})
		}
		end = append(end, "status", strconv.Itoa(status))
		if a.cut {
			end = append(end, "cut", "1")
		}
	}
	a.ask(end)
}
