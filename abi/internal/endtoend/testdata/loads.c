/* Heavy and idle traffic between two ranks. The argument names which. */
#include "check.h"
#include <sys/resource.h>

static double cpu_seconds(void)
{
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* The receiver is inside MPI, so it sees the messages, but asks for none of them at first. */
static void flood(void)
{
	long before = status_kib("VmHWM");
	int flag;

	for (double until = MPI_Wtime() + 1; rank == 1 && MPI_Wtime() < until;)
		MPI_Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
	for (long i = 0, got; i < 5000000; i++) {
		if (rank == 0) {
			MPI_Send(&i, 1, MPI_LONG, 1, 0, WORLD);
		} else {
			MPI_Recv(&got, 1, MPI_LONG, 0, 0, WORLD, MPI_STATUS_IGNORE);
			EQUAL(got, i);
		}
	}
	EQUAL((status_kib("VmHWM") - before) / (64 << 10), 0);
}

static void reverse(void)
{
	enum { N = 100000 };
	static MPI_Request requests[N];
	static int values[N];

	for (int i = 0; i < N; i++) {
		if (rank == 0) {
			values[i] = i;
			MPI_Isend(&values[i], 1, MPI_INT, 1, i, WORLD, &requests[i]);
		} else {
			MPI_Recv(values, 1, MPI_INT, 0, N - 1 - i, WORLD, MPI_STATUS_IGNORE);
			EQUAL(values[0], N - 1 - i);
		}
	}
	MPI_Waitall(rank == 0 ? N : 0, requests, MPI_STATUSES_IGNORE);
}

static void huge(void)
{
	/* The sender touches few of its pages, so only the receiver needs the memory. */
	const MPI_Count bytes = (1LL << 31) + 4097, step = (64 << 20) + 1;
	char *data = calloc(bytes, 1);
	MPI_Status status;
	MPI_Count got;
	int small;

	CHECK(data);
	if (rank == 0) {
		for (MPI_Count i = bytes - 1; i >= 0; i -= step)
			data[i] = 1 + i % 100;
		MPI_Send_c(data, bytes, MPI_BYTE, 1, 0, WORLD);
		return;
	}
	MPI_Recv_c(data, bytes, MPI_BYTE, 0, 0, WORLD, &status);
	MPI_Get_count_c(&status, MPI_BYTE, &got);
	MPI_Get_count(&status, MPI_BYTE, &small);
	CHECK(got == bytes && small == MPI_UNDEFINED);
	for (MPI_Count i = bytes - 1; i > 0; i -= step)
		CHECK(data[i] == 1 + i % 100 && data[i - 1] == 0);
}

static void idle(void)
{
	MPI_Bcast(&next, 1, MPI_INT, 0, WORLD);
	double before = cpu_seconds();
	if (rank == 0)
		sleep(2);
	MPI_Bcast(&next, 1, MPI_INT, 0, WORLD);
	EQUAL((int)((cpu_seconds() - before) / (2 * 0.02)), 0);
}

int main(int argc, char **argv)
{
	static const struct { const char *name; void (*run)(void); } loads[] = {
		{"flood", flood}, {"reverse", reverse}, {"huge", huge}, {"idle", idle},
	};
	size_t i = 0;

	start();
	while (strcmp(loads[i].name, argv[argc - 1]) != 0)
		CHECK(++i < sizeof loads / sizeof *loads);
	loads[i].run();
	return finish();
}
