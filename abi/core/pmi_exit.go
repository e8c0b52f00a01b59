package main

/*
#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int exit_socket;
static const char *exit_request;
static pid_t rank_pid; // 0 unless a request is due
static atomic_int holds; // the process may not exit until there is none
static pid_t held_pid;

static void count_holds(int change)
{
	held_pid = getpid();
	holds += change;
	syscall(SYS_futex, &holds, FUTEX_WAKE, 1);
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

	for (int seen; (seen = holds) > 0 && held_pid == getpid();)
		syscall(SYS_futex, &holds, FUTEX_WAIT, seen, NULL);
	if (rank_pid == getpid() && send(exit_socket, exit_request, strlen(exit_request), MSG_NOSIGNAL) > 0)
		recv(exit_socket, reply, sizeof reply, 0);
}
*/
import "C"

import "github.com/tutti-mpi/tutti/abi/internal/bind"

func init() {
	bind.SendAtExit = func(socket int, request string) { C.send_at_exit(C.int(socket), C.CString(request)) }
	bind.HoldExit = func() func() {
		C.count_holds(1)
		return func() { C.count_holds(-1) }
	}
}
