/* What a rank may do while another is outside MPI, or has finalized its session.
 * The arguments name the case, and a folder for the files by which two ranks signal each other. */
#include "check.h"
#include <fcntl.h>
#include <pthread.h>

#define IGNORE MPI_STATUS_IGNORE
enum { LONG = 1 << 20, SENDS = 600 };

static MPI_Session session;
static MPI_Comm comm;
static char data[LONG];

static void tell(const char *news) { CHECK(close(creat(news, 0600)) == 0); }

static void await(const char *news)
{
	while (access(news, F_OK) != 0)
		usleep(1000);
}

static MPI_Comm world_of(MPI_Session of, const char *label)
{
	MPI_Group group;
	MPI_Comm made;
	MPI_Group_from_session_pset(of, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, label, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
	MPI_Group_free(&group);
	MPI_Comm_rank(made, &rank);
	return made;
}

static void cancel(int count, MPI_Request *requests)
{
	EACH(i, count)
		MPI_Cancel(&requests[i]);
	EACH(i, count) {
		MPI_Status status;
		int cancelled;
		MPI_Wait(&requests[i], &status);
		MPI_Test_cancelled(&status, &cancelled);
		CHECK(cancelled);
	}
}

/* The receiver has seen some of the sends. It gets none of them. */
static void cancel_while_away(void)
{
	MPI_Request requests[SENDS];
	int found, got[2];

	for (int i = 0; i < SENDS && rank == 0; i++)
		MPI_Issend(data, i % 2 ? LONG : 1, MPI_BYTE, 1, i % 3, comm, &requests[i]);
	MPI_Barrier(comm);
	if (rank == 0) {
		await("away");
		cancel(SENDS, requests);
		tell("cancelled");
		EACH(tag, 2)
			MPI_Issend(&rank, 1, MPI_INT, 1, tag, comm, &requests[tag]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	} else if (rank == 1) {
		MPI_Message message;
		tell("away");
		await("cancelled");
		MPI_Iprobe(0, 2, comm, &found, IGNORE);
		CHECK(!found);
		got[0] = got[1] = -1;
		MPI_Recv(&got[0], 1, MPI_INT, 0, 0, comm, IGNORE);
		MPI_Mprobe(0, 1, comm, &message, IGNORE);
		MPI_Mrecv(&got[1], 1, MPI_INT, &message, IGNORE);
		INTS(got, 0, 0);
	}
}

/* Each send is either cancelled or received, while the two ranks race. */
static void cancel_races(void)
{
	enum { ROUNDS = 10000 };
	long sum = 0, sums[2];

	for (int i = 1; i <= ROUNDS && rank == 0; i++) {
		MPI_Request request;
		MPI_Status status;
		int cancelled;
		MPI_Issend(&i, 1, MPI_INT, 1, 0, comm, &request);
		for (volatile int pause = i % 64 * 20; pause > 0;)
			pause--;
		MPI_Cancel(&request);
		MPI_Wait(&request, &status);
		MPI_Test_cancelled(&status, &cancelled);
		sum += cancelled ? 0 : i;
	}
	if (rank == 0)
		MPI_Send(&rank, 1, MPI_INT, 1, 0, comm);
	for (int got = 1; got != 0 && rank == 1; sum += got) {
		if (got % 2)
			MPI_Probe(0, 0, comm, IGNORE);
		MPI_Recv(&got, 1, MPI_INT, 0, 0, comm, IGNORE);
	}
	MPI_Allgather(&sum, 1, MPI_LONG, sums, 1, MPI_LONG, comm);
	EQUAL(sums[0], sums[1]);
}

/* Of four ranks, the last has no connection to every other. */
static void cancel_after_exit(void)
{
	MPI_Request request;
	if (rank < 3) {
		await("finalized3");
		usleep(200000);
		MPI_Issend(data, LONG, MPI_BYTE, 3, 0, comm, &request);
		cancel(1, &request);
		sleep(3); /* a loss would end the job meanwhile */
	}
}

static void send_to_freed_receive(void)
{
	MPI_Request request;
	if (rank == 1) {
		MPI_Irecv(data, LONG, MPI_BYTE, 0, 0, comm, &request);
		MPI_Request_free(&request);
		tell("freed");
	} else {
		await("freed");
		usleep(300000);
		MPI_Send(memset(data, 7, LONG), LONG, MPI_BYTE, 1, 0, comm);
	}
}

static void *exchange(void *tag)
{
	EACH(i, 5000) {
		int got;
		MPI_Sendrecv(&i, 1, MPI_INT, !rank, (long)tag, &got, 1, MPI_INT, !rank, (long)tag, comm, IGNORE);
		EQUAL(got, i);
	}
	return NULL;
}

/* The session has the level that it asks for, and MPI_Init keeps its own. */
static void threads_after_init(void)
{
	MPI_Info info;
	pthread_t other;
	char level[32];
	int found, length = sizeof level, provided;

	MPI_Session_get_info(session, &info);
	MPI_Info_get_string(info, "thread_level", &length, level, &found);
	CHECK(strcmp(level, "MPI_THREAD_MULTIPLE") == 0);
	MPI_Query_thread(&provided);
	EQUAL(provided, MPI_THREAD_SINGLE);
	pthread_create(&other, NULL, exchange, (void *)1);
	exchange(NULL);
	pthread_join(other, NULL);
	MPI_Finalize();
}

int main(int argc, char **argv)
{
	const char *name = argv[1];
	char news[32];
	MPI_Info info;

	CHECK(chdir(argv[2]) == 0);
	if (strcmp(name, "threads") == 0)
		MPI_Init(NULL, NULL);
	MPI_Info_create(&info);
	MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
	MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
	comm = world_of(session, "independence");
	if (strcmp(name, "cancel") == 0) {
		cancel_while_away();
		cancel_races();
	} else if (strcmp(name, "exited") == 0) {
		cancel_after_exit();
	} else if (strcmp(name, "freed") == 0) {
		send_to_freed_receive();
	} else {
		threads_after_init();
	}
	MPI_Comm_free(&comm);
	MPI_Session_finalize(&session);
	sprintf(news, "finalized%d", rank);
	tell(news);
	CHECK(strcmp(name, "freed") != 0 || data[LONG - 1] == 7);
	printf("ok %d\n", rank);
}
