package main

/*
#include <sys/socket.h>
#include <unistd.h>

static int pmi_fd;
static pid_t rank_pid; // 0 unless a finalize is due

static void finalize_at_exit(int fd)
{
	pmi_fd = fd;
	rank_pid = getpid();
}

// Destructors run after the program's atexit functions, which may still use a session. A forked child sends nothing.
__attribute__((destructor)) static void send_finalize(void)
{
	static const char request[] = "cmd=finalize\n";
	char reply[256];

	if (rank_pid == getpid() && send(pmi_fd, request, sizeof request - 1, MSG_NOSIGNAL) > 0)
		recv(pmi_fd, reply, sizeof reply, 0);
}
*/
import "C"

import "github.com/tutti-mpi/tutti/abi/internal/bind"

func init() { bind.FinalizeAtExit = func(fd int) { C.finalize_at_exit(C.int(fd)) } }
