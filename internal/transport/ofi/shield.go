//go:build ofi && cgo

package ofi

/*
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

static struct sigaction actions[NSIG];
static sigset_t mask;
static cpu_set_t cpus[8];
static int have_cpus;

static void save_process(void)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &actions[number]);
	have_cpus = sched_getaffinity(0, sizeof cpus, cpus) == 0;
}

static void restore_handlers(void)
{
	struct sigaction now;
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &now) == 0 && now.sa_handler != actions[number].sa_handler)
			sigaction(number, &actions[number], NULL);
}

static void restore_process(void)
{
	restore_handlers();
	if (have_cpus)
		sched_setaffinity(0, sizeof cpus, cpus);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// preset is a variable that is set unless the user has set it, or one of its rivals.
type preset struct {
	name, value string
	rivals      []string
}

// overrides are set whatever the user has. The cache of registrations would not see Go or the engine
// give pages back, and would transfer the old ones.
var overrides = map[string]string{"FI_MR_CACHE_MONITOR": "disabled", "FI_MR_CACHE_MAX_COUNT": "0"}

func presets(ranks int) []preset {
	all := []preset{
		// rxm makes buffers 1,024 at a time, posts a queue of them for each peer,
		// and sizes its completion queue for every peer's queues.
		{"FI_OFI_RXM_BUFFER_SIZE", strconv.Itoa(packetSize), nil},
		{"FI_OFI_RXM_MSG_RX_SIZE", "64", nil},
		{"FI_OFI_RXM_MSG_TX_SIZE", "64", nil},
		{"FI_UNIVERSE_SIZE", strconv.Itoa(max(ranks, 16)), nil},
		// A rank that a new connection wakes spins for this many microseconds before rxm answers.
		{"FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000", nil},
		// Or the PSM libraries take over SIGSEGV as they load.
		{"IPATH_NO_BACKTRACE", "1", nil},
		{"HFI_NO_BACKTRACE", "1", nil},
	}
	// This keeps registered pages out of a child, which may crash for want of them. It is the lesser harm.
	if !forkCopiesPinnedPages() {
		all = append(all, preset{"RDMAV_FORK_SAFE", "1", []string{"FI_EFA_USE_HUGE_PAGE", "RDMAV_HUGEPAGES_SAFE"}})
	}
	return all
}

// forkCopiesPinnedPages is true from Linux 5.13. Before, a fork could leave the device with the child's page.
func forkCopiesPinnedPages() bool {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system) // it never fails
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 13
}

var shield sync.Mutex

// shielded loads the library and runs f, with the presets in libc's environment. The threads that
// start meanwhile block all signals, and inherit a name that the hang detector knows. Then it puts back the environment, which children
// would inherit, and the signal handlers and the CPU affinity, which providers change.
func shielded(ranks int, f func() error) error {
	shield.Lock()
	defer shield.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	isSet := func(name string) bool { return C.getenv(cString(name)) != nil }
	for _, p := range slices.DeleteFunc(presets(ranks), func(p preset) bool { return isSet(p.name) || slices.ContainsFunc(p.rivals, isSet) }) {
		C.setenv(cString(p.name), cString(p.value), 0)
		defer C.unsetenv(cString(p.name))
	}
	defer nameThread(waitstate.FabricThreadName)()
	for name, value := range overrides {
		if old := C.getenv(cString(name)); old != nil {
			defer C.setenv(cString(name), cString(C.GoString(old)), 1)
		} else {
			defer C.unsetenv(cString(name))
		}
		C.setenv(cString(name), cString(value), 1)
	}
	C.save_process()
	defer C.restore_process()
	if err := load(); err != nil {
		return err
	}
	C.restore_handlers() // at once, since other goroutines run
	return f()
}

// nameThread renames the calling thread, and returns a function that undoes that.
func nameThread(name string) (restore func()) {
	var before, after [16]byte
	copy(after[:], name)
	call := func(option uintptr, text *[16]byte) {
		_, _, _ = unix.Syscall(unix.SYS_PRCTL, option, uintptr(unsafe.Pointer(text)), 0) // fails only for a bad address
	}
	call(unix.PR_GET_NAME, &before)
	call(unix.PR_SET_NAME, &after)
	return func() { call(unix.PR_SET_NAME, &before) }
}
