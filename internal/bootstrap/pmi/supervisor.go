package pmi

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// Keys that Tutti's launcher adds to its reply to init.
const (
	// extrasKey has the value extras if the launcher takes the requests of a Supervisor.
	extrasKey, extras = "tutti", "2"
	versionKey        = "version"        // the launcher's internal.Version
	spawnedKey        = "spawned"        // present if the rank is to connect to its parents
	faultTolerantKey  = "fault_tolerant" // present if the launcher has that setting on
)

// ParentKey is the key whose value is the name of the parents' port, in a spawned job.
const ParentKey = "tutti-parent"

// Supervisor is a Client of Tutti's own launcher, which takes some requests beyond PMI-1.
// It implements bootstrap.Supervisor, where its methods are described.
type Supervisor struct{ *Client }

// SameVersion reports whether the launcher is of this build.
func (s Supervisor) SameVersion() bool { return s.greeting.Get(versionKey) == internal.VersionText() }

// ShareWaitStates passes the launcher a node's shared file. There is no reply.
func (s Supervisor) ShareWaitStates(fd, offset, ranks int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// If the kernel refuses, the job runs without hang reports.
	_ = send(s.fd, Message{"cmd", "wait_records", "offset", strconv.Itoa(offset), "ranks", strconv.Itoa(ranks)}.Bytes(), fd)
}

// SourceLine returns the place in the program of a return address, or "" if the launcher does not say.
func (s Supervisor) SourceLine(addr uintptr) (text string, inPython bool) {
	reply, _ := s.call("where_result", "cmd", "where", "address", strconv.Itoa(int(addr)))
	return reply.Text("text"), reply.Get("python") == "true"
}

// PythonLine returns where a thread is in its script, or "" if the launcher does not say.
func (s Supervisor) PythonLine(thread int) string {
	reply, _ := s.call("where_result", "cmd", "python_line", "thread", strconv.Itoa(thread))
	return reply.Text("text")
}

// AnswerWhere returns the launcher's reply to the request of SourceLine or PythonLine.
func AnswerWhere(text string, inPython bool) Message {
	return Message{"cmd", "where_result", "rc", "0", "text", Quote(text[:min(len(text), MaxValue/2)]), "python", strconv.FormatBool(inPython)}
}

// Interrupted reports whether the job is in the grace period after a signal.
func (s Supervisor) Interrupted() bool {
	reply, _ := s.call("interrupted_result", "cmd", "interrupted")
	return reply.Get("value") == "true"
}

// AnswerInterrupted returns the launcher's reply to Interrupted's request.
func AnswerInterrupted(interrupted bool) Message {
	return Message{"cmd", "interrupted_result", "rc", "0", "value", strconv.FormatBool(interrupted)}
}

// AdoptJob passes the launcher the socket of a spawned job, and returns the CPUs that the job may use.
func (s Supervisor) AdoptJob(socket int) (cpus []int, err error) {
	reply, err := s.Ask(Message{"cmd", "spawning"}, socket)
	if !reply.OK() {
		return nil, cmp.Or(err, errors.New(reply.Text("why")))
	}
	return machine.ParseList(reply.Get("cpus")), nil
}

// ResumeCommand is the request of Resume.
const ResumeCommand = "resume"

// Resume tells the launcher that a rank which has finalized is at work again.
func (s Supervisor) Resume() error {
	_, err := s.call("done", "cmd", ResumeCommand)
	return err
}

// Spawned reports whether the rank has parents.
func (s Supervisor) Spawned() bool { return s.greeting.Get(spawnedKey) != "" }

// ParentPort returns the name of the port on which the parents accept.
func (s Supervisor) ParentPort() (string, error) { return s.Get(ParentKey) }
