/* Fault tolerance with sessions. The arguments are a case, and the rank that dies in it, or -1 for none. */
#include "ft_cases.h"

/* Only some ranks run an agreement, and the one that dies has finalized a session before. */
static int in_sessions(int victim)
{
	MPI_Session session;
	MPI_Group group;
	MPI_Comm comm;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Session_finalize(&session);
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Group_rank(group, &rank);
	MPI_Group_size(group, &size);
	if (rank < --size) {
		MPI_Group_excl(group, 1, &size, &group);
		MPI_Comm_create_from_group(group, "some", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
		MPIX_Comm_agree(comm, &(int){1}); /* every member has the communicator */
		if (rank == victim)
			raise(SIGKILL);
		shrink_to(comm, size - (victim >= 0));
	}
	MPI_Session_finalize(&session);
	printf("ok %d\n", rank);
	return 0;
}

static MPI_Comm start_session(MPI_Session *session, const char *tag)
{
	MPI_Group group;
	MPI_Comm comm;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
	MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
	MPI_Group_rank(group, &rank);
	MPI_Group_size(group, &size);
	MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
	return comm;
}

/* Rank 0 keeps a session until the others, which have ended their last one, join it in a new one. */
static int in_later_session(int argc, char **argv)
{
	MPI_Session first, second;
	int with_world = is("later-than-world");

	if (with_world)
		MPI_Init(&argc, &argv);
	MPI_Comm comm = start_session(&first, "first");
	EQUAL(MPIX_Comm_agree(comm, &(int){1}), MPI_SUCCESS);
	MPI_Comm_disconnect(&comm);
	if (rank != 0)
		MPI_Session_finalize(&first);
	if (with_world)
		MPI_Finalize();
	comm = start_session(&second, "second");
	EQUAL(MPIX_Comm_agree(comm, &(int){1}), MPI_SUCCESS);
	MPI_Session_finalize(&second);
	if (rank == 0)
		MPI_Session_finalize(&first);
	printf("ok %d\n", rank);
	return 0;
}

/* Rank 1 fails after its last session, and the others need it for a new communicator. */
static int in_abandoned_session(void)
{
	MPI_Session session;
	MPI_Group group;
	MPI_Comm comm = start_session(&session, "first");

	EQUAL(MPIX_Comm_agree(comm, &(int){1}), MPI_SUCCESS);
	MPI_Comm_disconnect(&comm);
	if (rank == 1) {
		MPI_Session_finalize(&session);
		return 3;
	}
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	int made = MPI_Comm_create_from_group(group, "second", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
	EQUAL(class_of(made == MPI_SUCCESS ? MPI_Barrier(comm) : made), MPIX_ERR_PROC_FAILED);
	MPI_Session_finalize(&session);
	printf("ok %d\n", rank);
	return 0;
}

/* Rank 1 is the parent of rank 3 in an agreement, and dies without passing the decision on. So rank 3 must ask rank 0,
 * which by then has ended its session and is exiting. */
static int in_ended_session(void)
{
	MPI_Session session;
	MPI_Request request;
	int flag = 1, pid = getpid();

	MPI_Comm comm = start_session(&session, "only");
	MPI_Bcast(&pid, 1, MPI_INT, 1, comm);
	if (rank == 3) { /* its contribution is ahead of the message */
		MPIX_Comm_iagree(comm, &flag, &request);
		MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
		EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
	} else if (rank == 1) {
		MPI_Recv(NULL, 0, MPI_INT, 3, 0, comm, MPI_STATUS_IGNORE);
		MPIX_Comm_iagree(comm, &flag, &request);
		MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
		pause();
	} else {
		if (rank == 0)
			MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
		EQUAL(MPIX_Comm_agree(comm, &flag), MPI_SUCCESS);
	}
	MPI_Session_finalize(&session);
	if (rank == 0)
		kill(pid, SIGKILL);
	printf("ok %d\n", rank);
	return 0;
}

/* Rank 0 exits after its session, and the other two wait for each other. */
static int in_deadlock(void)
{
	MPI_Session session;
	MPI_Comm comm = start_session(&session, "only");

	EQUAL(MPIX_Comm_agree(comm, &(int){1}), MPI_SUCCESS);
	if (rank != 0)
		MPI_Recv(NULL, 0, MPI_INT, 3 - rank, 7, comm, MPI_STATUS_IGNORE); /* @receive */
	MPI_Session_finalize(&session);
	return 0;
}

/* All ranks start a session after MPI_Finalize. Then the victim dies, or with -1 the test takes two ranks away. */
static int after_the_world(int victim)
{
	MPI_Session session;
	int out[MAX_RANKS] = {0}, in[MAX_RANKS];

	start();
	MPI_Finalize();
	MPI_Comm comm = start_session(&session, "later");
	MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm); /* make every connection */
	printf("ready\n");
	MPIX_Comm_agree(comm, &(int){1});
	if (rank == victim)
		raise(SIGKILL);
	shrink_to(comm, size - (victim < 0 ? 2 : 1));
	MPI_Session_finalize(&session);
	printf("ok %d\n", rank);
	return 0;
}

/* The last two ranks come late to a session after MPI_Finalize, and the test cuts their link meanwhile. */
static int late_after_the_world(void)
{
	MPI_Session session;
	int out[MAX_RANKS] = {0}, in[MAX_RANKS];

	start();
	MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD); /* make every connection */
	MPI_Finalize();
	printf("ready\n");
	sleep(rank < size - 2 ? 1 : 8);
	MPI_Comm comm = start_session(&session, "later");
	while (comm != MPI_COMM_NULL && MPI_Barrier(comm) == MPI_SUCCESS)
		usleep(1000);
	MPI_Session_finalize(&session);
	printf("ok %d\n", rank);
	return 0;
}

/* A rank is spawned on another host, and shares one of MPI_Init's communicators with all the ranks. Rank 0 also meets it in a
 * session, which outlasts MPI_Finalize. The test kills it once the others have left main, and rank 0 must ask them about it. */
static int beside_the_world(char **argv)
{
	MPI_Session session;
	MPI_Comm other, merged, self;
	MPI_Group group;
	MPI_Info info;
	char port[MPI_MAX_PORT_NAME] = "";

	start();
	MPI_Comm_get_parent(&other);
	int spawned = other != MPI_COMM_NULL;
	MPI_Info_create(&info);
	MPI_Info_set(info, "host", "n3");
	if (!spawned)
		MPI_Comm_spawn(argv[0], argv + 1, 1, info, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
	MPI_Intercomm_merge(other, spawned, &merged);
	if (rank != 0)
		return finish();
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://SELF", &group);
	MPI_Comm_create_from_group(group, "self", MPI_INFO_NULL, MPI_ERRORS_RETURN, &self);
	if (spawned) {
		MPI_Recv(port, sizeof port, MPI_CHAR, 0, 0, merged, MPI_STATUS_IGNORE);
		EQUAL(MPI_Comm_connect(port, MPI_INFO_NULL, 0, self, &other), MPI_SUCCESS);
	} else {
		MPI_Open_port(MPI_INFO_NULL, port);
		MPI_Send(port, sizeof port, MPI_CHAR, size, 0, merged);
		EQUAL(MPI_Comm_accept(port, MPI_INFO_NULL, 0, self, &other), MPI_SUCCESS);
	}
	MPI_Finalize();
	EQUAL(MPI_Barrier(other), MPI_SUCCESS);
	printf("ready\n");
	if (spawned)
		pause();
	EQUAL(class_of(MPI_Recv(NULL, 0, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE)), MPIX_ERR_PROC_FAILED);
	MPI_Session_finalize(&session);
	printf("ok %d\n", rank);
	return 0;
}

int main(int argc, char **argv)
{
	name = argv[1];
	if (is("later-session") || is("later-than-world"))
		return in_later_session(argc, argv);
	if (is("abandoned-session"))
		return in_abandoned_session();
	if (is("ended-session"))
		return in_ended_session();
	if (is("deadlock"))
		return in_deadlock();
	if (is("after-world"))
		return after_the_world(atoi(argv[2]));
	if (is("late-after-world"))
		return late_after_the_world();
	if (is("beside-world"))
		return beside_the_world(argv);
	return in_sessions(atoi(argv[2]));
}
