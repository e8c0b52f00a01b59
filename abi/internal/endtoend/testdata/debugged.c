/* Stops inside an MPI call, for a debugger to look at. The argument says where. */
#include "check.h"
#include <pthread.h>
#include <signal.h>

static const char *way;

static int is(const char *name) { return strcmp(way, name) == 0; }

static void stop(void *in, void *inout, int *count, MPI_Datatype *type) { raise(SIGALRM); }

static int pack_nothing(MPI_Comm comm, int key, void *value, void *state)
{
	char to[400];

	return MPI_Pack((void *)4096, 100, MPI_INT, to, sizeof to, (int[]){0}, WORLD);
}

static void *call(void *mark)
{
	char port[MPI_MAX_PORT_NAME];
	MPI_Message message;
	MPI_Comm comm;
	MPI_Op op;
	int n = 0;

	if (is("fault"))
		pack_nothing(WORLD, 0, NULL, NULL);
	if (is("direct-fault"))
		MPI_Sendrecv((void *)4096, 100, MPI_INT, 0, 0, port, 100, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
	if (is("libc"))
		MPI_Free_mem((void *)4096);
	if (is("operator"))
		MPI_Op_create(stop, 1, &op), MPI_Reduce_local(port, &n, 1, MPI_INT, op);
	if (is("nested")) {
		MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, pack_nothing, &n, NULL);
		MPI_Comm_set_attr(WORLD, n, NULL);
		MPI_Comm_delete_attr(WORLD, n);
	}
	MPI_Open_port(MPI_INFO_NULL, port);
	ualarm(200000, 0);
	if (is("direct-wait"))
		MPI_Recv(&n, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
	if (is("scheduler"))
		MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &comm);
	MPI_Mprobe(0, 0, WORLD, &message, MPI_STATUS_IGNORE);
	return mark;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	way = argv[1];
	MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
	if (argc > 2)
		pthread_create(&thread, NULL, call, (void *)0x1234), pthread_join(thread, NULL);
	call((void *)0x1234);
	return 0;
}
