package pmi

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Client is a rank's connection to a PMI-1 launcher. It implements bootstrap.Launcher.
type Client struct {
	fd         int
	rank, size int
	space      string  // the name of the job's key-value space
	greeting   Message // the reply to init

	mu      sync.Mutex // one request at a time
	replies incoming
}

// Connect connects to the launcher that the environment names. It returns nil and no error if there is none.
func Connect(getenv func(string) string) (*Client, error) {
	if getenv(FDVariable) == "" {
		return nil, refuseForeign(getenv)
	}
	fd, fdErr := number(getenv, FDVariable)
	rank, rankErr := number(getenv, RankVariable)
	size, sizeErr := number(getenv, SizeVariable)
	err := cmp.Or(fdErr, rankErr, sizeErr)
	if err != nil {
		return nil, err
	}
	if rank >= size {
		return nil, fault.New(fault.Other, "the launcher set PMI_RANK=%d, outside PMI_SIZE=%d", rank, size)
	}
	if _, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE); err != nil {
		return nil, fault.New(fault.Other, "PMI_FD=%d is not the launcher's socket (%v): a wrapper must leave that descriptor open", fd, err)
	}
	unix.CloseOnExec(fd)

	c := &Client{rank: rank, size: size, fd: fd}
	c.greeting, err = c.call("response_to_init", "cmd", "init", "pmi_version", "1", "pmi_subversion", "1")
	if err != nil {
		return nil, err
	}
	named, err := c.query("kvsname", "my_kvsname")
	if err != nil {
		return nil, err
	}
	c.space = named.Get("kvsname")
	return c, nil
}

// Foreign reports whether the launcher is not Tutti's.
func (c *Client) Foreign() bool { return c.greeting.Get(extrasKey) != extras }

// Socket returns the descriptor of the connection, for C code that must send a request itself.
func (c *Client) Socket() int { return c.fd }

// Rank returns the process's rank in the job.
func (c *Client) Rank() int { return c.rank }

// Size returns the number of ranks in the job.
func (c *Client) Size() int { return c.size }

// OnExit calls gone, on another goroutine, when the launcher closes its end of the socket. It reads nothing.
func (c *Client) OnExit(gone func()) {
	go func() {
		socket := []unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLRDHUP}}
		for socket[0].Revents == 0 {
			_, _ = unix.Poll(socket, -1) // only a signal makes it fail
		}
		gone()
	}()
}

// query returns a message that holds key. Tutti's launcher saves the round trip by adding such answers to its reply to
// init.
func (c *Client) query(key, topic string) (Message, error) {
	if c.greeting.Get(key) != "" {
		return c.greeting, nil
	}
	return c.call(topic, "cmd", "get_"+topic)
}

// Put publishes a value, which other ranks can Get after the next Fence.
func (c *Client) Put(key, value string) error {
	if err := CheckPair(key, value); err != nil {
		return err
	}
	_, err := c.call("put_result", "cmd", "put", "kvsname", c.space, "key", key, "value", value)
	return err
}

// Get returns a published value. It is an error if there is none.
func (c *Client) Get(key string) (string, error) {
	if err := CheckPair(key, ""); err != nil {
		return "", err
	}
	reply, err := c.call("get_result", "cmd", "get", "kvsname", c.space, "key", key)
	return reply.Get("value"), err
}

// Fence returns once every rank has called it.
func (c *Client) Fence() error {
	request := []string{"cmd", "barrier_in"}
	if !c.Foreign() {
		request = append(request, "in_init", "1") // for hang reports; another MPI's ranks have later barriers too
	}
	_, err := c.call("barrier_out", request...)
	return err
}

// AppNum returns which of the job's programs this rank runs, counting from 0.
func (c *Client) AppNum() (int, error) {
	reply, err := c.query("appnum", "appnum")
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(reply.Get("appnum"))
	if err != nil {
		return 0, fault.New(fault.Other, "PMI message %s has appnum=%q, not a number", reply.Get("cmd"), reply.Get("appnum"))
	}
	return max(n, 0), nil // Slurm says -1
}

// UniverseSize returns how many processes there is room for, or 0 if the launcher does not say.
func (c *Client) UniverseSize() int {
	reply, _ := c.Ask(Message{"cmd", "get_universe_size"})
	return max(reply.Number("size"), 0)
}

// Abort asks the launcher to end the job with an exit status. The caller should
// have printed its reason already, and should then exit.
func (c *Client) Abort(code int) {
	if c.Foreign() { // MPICH's launcher drops what is still in the pipes
		time.Sleep(200 * time.Millisecond)
	}
	// No lock: another thread may be waiting for a reply. No error: the caller exits anyway.
	_ = send(c.fd, Message{"cmd", "abort", "exitcode", strconv.Itoa(code)}.Bytes())
}

// Finalize tells the launcher that the rank may now exit. The socket stays open, so that
// a late abort reaches the launcher rather than a file that took its number.
func (c *Client) Finalize() error {
	_, err := c.call("finalize_ack", FinalizeRequest...)
	return err
}

// FinalizeRequest is what Finalize sends. It is exported for C code that must send it while the process exits.
var FinalizeRequest = Message{"cmd", "finalize"}

// call sends a request, and returns the reply if that is the command want and reports success.
func (c *Client) call(want string, words ...string) (Message, error) {
	request := Message(words)
	reply, err := c.Ask(request)
	if err != nil {
		return nil, fault.New(fault.Other, "lost the launcher during PMI %s: %v", request.Get("cmd"), err)
	}
	if rc := reply.Get("rc"); reply.Get("cmd") != want || rc != "" && rc != "0" {
		asked, answer := request.Bytes(), reply.Bytes()
		return nil, fault.New(fault.Other, "the launcher answered %.120q with %q", asked[:len(asked)-1], answer[:len(answer)-1])
	}
	return reply, nil
}

// receive waits for the next reply. The caller holds mu.
func (c *Client) receive() (Message, error) {
	return c.replies.receive(maxReply, func(buf []byte) (int, error) { return c.replies.read(c.fd, buf) })
}

// maxPipelined bounds the requests in flight, so that their replies fit in the socket's buffer.
const maxPipelined = 64

// GetMany returns the values of the keys that have one, and an error if any has none. Only Tutti's launcher takes
// several requests at once.
func (c *Client) GetMany(keys []string) (values map[string]string, err error) {
	if c.Foreign() {
		return GetEach(keys, c.Get)
	}
	values = make(map[string]string, len(keys))
	for some := range slices.Chunk(keys, maxPipelined) {
		err = cmp.Or(c.getPipelined(some, values), err)
	}
	return values, err
}

// GetEach implements GetMany by calling get for one key at a time.
func GetEach(keys []string, get func(key string) (string, error)) (values map[string]string, err error) {
	values = make(map[string]string, len(keys))
	for _, key := range keys {
		if value, failure := get(key); failure != nil {
			err = failure
		} else {
			values[key] = value
		}
	}
	return values, err
}

// getPipelined sends all the requests before it reads a reply. It matches replies by key, since those that the node has
// cached come first.
func (c *Client) getPipelined(keys []string, values map[string]string) (missing error) {
	var requests []byte
	for _, key := range keys {
		requests = append(requests, Message{"cmd", "get", "kvsname", c.space, "key", key}.Bytes()...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := send(c.fd, requests)
	for i := 0; i < len(keys) && err == nil; i++ {
		var reply Message
		reply, err = c.receive()
		if reply.Get("rc") == "0" {
			values[reply.Get("key")] = reply.Get("value")
		} else {
			missing = fault.New(fault.Other, "the launcher has no value for %s", reply.Get("key"))
		}
	}
	if err != nil {
		return fault.New(fault.Other, "lost the launcher during PMI get: %v", err)
	}
	return missing
}
