/* The launcher's part in fault tolerance. The arguments are a case, and the rank that dies in it, or -1 for all. */
#include "check.h"

#include <signal.h>

static const char *name;

static int is(const char *text) { return strcmp(name, text) == 0; }

static int class_of(int code)
{
	MPI_Error_class(code, &code);
	return code;
}

static void finalize(void) { MPI_Finalize(); }

static void die(void)
{
	if (is("atexit")) {
		atexit(finalize);
		exit(3);
	}
	if (is("exit"))
		exit(0);
	if (is("abort-self"))
		MPI_Abort(MPI_COMM_SELF, 5);
	if (is("abort"))
		MPI_Abort(WORLD, 5);
	if (is("crash"))
		*(volatile int *)8 = 0; /* @crash */
	if (is("wrapper")) {
		kill(getppid(), SIGKILL);
		pause();
	}
	raise(SIGKILL);
}

/* Returns a communicator of the survivors, once they are so many. */
static MPI_Comm shrink_to(MPI_Comm comm, int survivors)
{
	for (int now = size; now > survivors; MPI_Comm_size(comm, &now)) {
		int code;
		while ((code = MPI_Barrier(comm)) == MPI_SUCCESS)
			usleep(1000);
		CHECK(class_of(code) == MPIX_ERR_PROC_FAILED || class_of(code) == MPIX_ERR_REVOKED);
		MPIX_Comm_revoke(comm);
		EQUAL(MPIX_Comm_shrink(comm, &comm), MPI_SUCCESS);
	}
	int sum = 1;
	EQUAL(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
	EQUAL(sum, survivors);
	return comm;
}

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
			die();
		shrink_to(comm, size - 1);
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

/* Two ranks are spawned on a third host. The test cuts that off from the second, and all go on without the spawned ones. */
static int across_a_cut(char **argv)
{
	MPI_Comm other, merged;
	MPI_Info info;

	MPI_Comm_get_parent(&other);
	int spawned = other != MPI_COMM_NULL, survivors = size;
	MPI_Info_create(&info);
	MPI_Info_set(info, "host", "n3");
	if (!spawned)
		EQUAL(MPI_Comm_spawn(argv[0], argv + 1, 2, info, 0, WORLD, &other, MPI_ERRCODES_IGNORE), MPI_SUCCESS);
	MPI_Intercomm_merge(other, spawned, &merged);
	MPI_Comm_set_errhandler(merged, MPI_ERRORS_RETURN);
	MPIX_Comm_agree(merged, &(int){1});
	printf("ready\n");
	size += 2;
	shrink_to(merged, survivors);
	return finish();
}

/* The ranks spawn two more. It returns whether this is one of those. */
static int spawn(char **argv)
{
	MPI_Comm other;

	MPI_Comm_get_parent(&other);
	int spawned = other != MPI_COMM_NULL;
	if (!spawned)
		EQUAL(MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE), MPI_SUCCESS);
	MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
	MPI_Comm_disconnect(&other); /* it fails if the other job has lost a rank already */
	MPIX_Comm_agree(WORLD, &(int){1});
	return spawned;
}

int main(int argc, char **argv)
{
	int victim = atoi(argv[2]), word = 0;

	name = argv[1];
	if (is("sessions"))
		return in_sessions(victim);
	if (is("later-session") || is("later-than-world"))
		return in_later_session(argc, argv);
	if (is("abandoned-session"))
		return in_abandoned_session();
	if (is("ended-session"))
		return in_ended_session();
	start();
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	if (is("cut"))
		return across_a_cut(argv);
	if (is("spawn") && spawn(argv))
		victim = 0;
	if (is("stuck") || is("host")) { /* make every connection */
		int out[MAX_RANKS] = {0}, in[MAX_RANKS];
		MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
	}
	if (is("host")) { /* the test takes so many ranks away */
		printf("ready\n");
		shrink_to(WORLD, size - victim);
		return finish();
	}
	if (rank == victim || victim < 0)
		die();

	MPI_Comm survivors = shrink_to(WORLD, size - 1);
	if (is("stuck") && rank == size - 1)
		MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 7, survivors, MPI_STATUS_IGNORE); /* @receive */
	if (is("stuck"))
		MPIX_Comm_agree(survivors, &word); /* @agree */
	finish();
	return is("status") ? 7 : 0;
}
