package main

/*
#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int exit_socket;
static const char *exit_request;
static pid_t rank_pid; // 0 unless a request is due
static atomic_int holds; // the process may not exit until there is none
static pid_t held_pid;
static int exit_status;
static atomic_int waiting; // in await_release

static int is_waiting(void) { return waiting; }

static void record_status(int status, void *unused) { exit_status = status; }

static void count_holds(int change)
{
	if (!held_pid)
		on_exit(record_status, NULL);
	held_pid = getpid();
	holds += change;
	syscall(SYS_futex, &holds, FUTEX_WAKE, 1);
}

// Waits until there is no hold, and reports whether that has come. A rank that fails waits only
// for a moment, since the others may need it for a new session. Its exit then counts as a death.
static int await_release(void)
{
	struct timespec limit = {.tv_sec = 2};

	waiting = 1;
	for (int seen; (seen = holds) > 0 && held_pid == getpid();) {
		fflush(stdout); // in case the job is ended meanwhile
		if (syscall(SYS_futex, &holds, FUTEX_WAIT, seen, exit_status ? &limit : NULL) < 0 && errno == ETIMEDOUT)
			return 0;
	}
	return 1;
}

static void send_at_exit(int fd, const char *request)
{
	exit_socket = fd;
	exit_request = request;
	rank_pid = getpid();
}

// Destructors run after the program's atexit functions, which may still use a session. A forked child neither waits nor sends.
__attribute__((destructor)) static void send_exit_request(void)
{
	char reply[256];

	if (await_release() && rank_pid == getpid() && send(exit_socket, exit_request, strlen(exit_request), MSG_NOSIGNAL) > 0)
		recv(exit_socket, reply, sizeof reply, 0);
}
*/
import "C"

import "github.com/tutti-mpi/tutti/abi/internal/bind"

func init() {
	bind.SendAtExit = func(socket int, request string) { C.send_at_exit(C.int(socket), C.CString(request)) }
	bind.HoldExit = func() (func() bool, func()) {
		C.count_holds(1)
		return func() bool { return C.is_waiting() != 0 }, func() { C.count_holds(-1) }
	}
}
