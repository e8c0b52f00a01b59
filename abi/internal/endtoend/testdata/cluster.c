/* Jobs for several hosts. The first argument names which; each rank ends by saying where it ran. */
#include "check.h"
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>

/* Every rank sends every other so many bytes, which depend on both and on their place. */
static void exchange(MPI_Comm comm, int bytes)
{
	int me, count;
	MPI_Comm_rank(comm, &me);
	MPI_Comm_size(comm, &count);
	unsigned char *out = malloc(count * bytes), *in = calloc(count, bytes);
	for (int i = 0; i < count * bytes; i++)
		out[i] = me * 7 + i / bytes * 3 + i % bytes % 251;
	MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, comm);
	for (int i = 0; i < count * bytes; i++)
		EQUAL(in[i], (unsigned char)(i / bytes * 7 + me * 3 + i % bytes % 251));
	free(out);
	free(in);
}

/* MPI_COMM_TYPE_SHARED must group just the ranks of each host, which then trade so many bytes. */
static void neighbours(int bytes)
{
	MPI_Comm node, by_host;
	int likeness;

	MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Comm_split(WORLD, first_on_host(), 0, &by_host);
	MPI_Comm_compare(node, by_host, &likeness);
	EQUAL(likeness, MPI_CONGRUENT);
	exchange(node, bytes);
}

/* Sends the text round the ring, as a short message and as a long one. */
static void tell(const char *text)
{
	static char out[1 << 18], in[sizeof out];
	for (size_t i = 0; i < sizeof out; i++)
		out[i] = text[i % strlen(text)];
	for (int bytes = 256; bytes <= sizeof out; bytes *= 1024) {
		MPI_Sendrecv(out, bytes, MPI_CHAR, next, 0, in, bytes, MPI_CHAR, previous, 0, WORLD, MPI_STATUS_IGNORE);
		CHECK(memcmp(in, out, bytes) == 0);
	}
}

/* Says "ready", and lasts while the test locks the file: with all ranks busy, or all waiting for rank 0. */
static void hold(const char *gate, int busy)
{
	int file = open(gate, O_RDONLY), over = 0;

	exchange(WORLD, 20000);
	MPI_Barrier(WORLD);
	printf("ready\n");
	fflush(stdout);
	while (!over) {
		over = rank == 0 && flock(file, LOCK_SH | (busy ? LOCK_NB : 0)) == 0;
		MPI_Bcast(&over, 1, MPI_INT, 0, WORLD);
		exchange(WORLD, 20000);
		usleep(10000);
	}
}

static void compute(int seconds)
{
	for (time_t until = time(NULL) + seconds; time(NULL) <= until;)
		;
}

/* The last rank computes while the others send it more than the sockets between them hold. */
static void press(int seconds)
{
	static char message[8000];

	if (rank == size - 1)
		compute(seconds);
	for (int i = 0; i < 2000; i++)
		for (int from = 0; from < size - 1; from++)
			if (rank == from)
				MPI_Send(message, sizeof message, MPI_CHAR, size - 1, 0, WORLD);
			else if (rank == size - 1)
				MPI_Recv(message, sizeof message, MPI_CHAR, from, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	const char *job = argv[1], *value = argv[argc - 1];
	char host[MPI_MAX_PROCESSOR_NAME];
	int length;

#define JOB(name) (strcmp(job, name) == 0)
	if (JOB("compute-before-init") && atoi(getenv("PMI_RANK")) == atoi(getenv("PMI_SIZE")) - 1)
		compute(atoi(value));
	start();
	MPI_Get_processor_name(host, &length);
	if (JOB("compute-connected"))
		exchange(WORLD, 20000);
	if (JOB("compute-connected") || JOB("compute-unconnected"))
		press(atoi(value));
	if (JOB("busy") || JOB("waiting"))
		hold(value, JOB("busy"));
	if (JOB("tell"))
		tell(value);
	if (JOB("alltoall"))
		for (int bytes = 1; bytes < 1 << 17; bytes *= 16)
			exchange(WORLD, bytes);
	neighbours(JOB("neighbours") ? atoi(value) : 1);
	MPI_Finalize();
	printf("rank %d ran on %s\n", rank, host);
	return 0;
}
