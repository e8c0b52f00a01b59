/* Buffered sends with the buffers of a process, a session and a communicator. */
#include "check.h"

#define IGNORE MPI_STATUS_IGNORE
enum { LONG = 100000 }; /* bytes, too many to leave before their receive */

static char message[LONG], room[2 * (LONG + MPI_BSEND_OVERHEAD)];
static MPI_Comm comm;

static int post(MPI_Comm on, int tag)
{
	int class;
	memset(message, tag, LONG);
	MPI_Error_class(MPI_Bsend(message, LONG, MPI_BYTE, next, tag, on), &class);
	return class;
}

static void take(MPI_Comm on, int tag)
{
	MPI_Barrier(on);
	MPI_Recv(message, LONG, MPI_BYTE, previous, tag, on, IGNORE);
	CHECK(message[0] == tag && message[LONG - 1] == tag);
}

static int done(MPI_Request request)
{
	int flag;
	MPI_Request_get_status(request, &flag, IGNORE);
	return flag;
}

/* A flush covers the sends that came before it in its own buffer, and no others. */
static void flushes(MPI_Session session)
{
	MPI_Request first, second, none;

	EQUAL(post(WORLD, 1), MPI_SUCCESS);
	MPI_Buffer_iflush(&first);
	EQUAL(post(WORLD, 2), MPI_SUCCESS);
	MPI_Buffer_iflush(&second);
	MPI_Buffer_iflush(&none);
	MPI_Request_free(&none);
	MPI_Session_iflush_buffer(session, &none);
	MPI_Wait(&none, IGNORE);
	MPI_Comm_flush_buffer(comm);
	CHECK(!done(first));
	take(WORLD, 1);
	MPI_Wait(&first, IGNORE);
	CHECK(!done(second));
	take(WORLD, 2);
	MPI_Wait(&second, IGNORE);
}

int main(void)
{
	MPI_Session session;
	MPI_Group all, same;
	MPI_Comm parent;
	MPI_Request request;
	count_t bytes;
	void *address;

	start();
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://world", &all);
	MPI_Group_union(all, all, &same);
	MPI_Comm_create_from_group(same, "buffers", MPI_INFO_NULL, MPI_ERRORS_RETURN, &parent);
	MPI_Group_free(&all), MPI_Group_free(&same);
	MPI_Comm_dup(parent, &comm);
	MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
	flushes(session);

	/* The session's buffer comes before the process's, and the communicator's before that. */
	MPI_Session_attach_buffer(session, room, sizeof room / 2);
	EQUAL(post(comm, 3), MPI_SUCCESS);
	EQUAL(post(comm, 4), MPI_ERR_BUFFER);
	MPI_Comm_attach_buffer(comm, room + sizeof room / 2, sizeof room / 2);
	EQUAL(post(comm, 4), MPI_SUCCESS);
	EQUAL(post(comm, 5), MPI_ERR_BUFFER);
	MPI_Comm_iflush_buffer(comm, &request);
	take(comm, 3);
	MPI_Session_flush_buffer(session);
	CHECK(!done(request));
	take(comm, 4);
	MPI_Wait(&request, IGNORE);
	MPI_Comm_detach_buffer(comm, &address, &bytes);
	CHECK(address == room + sizeof room / 2 && bytes == sizeof room / 2);
	MPI_Session_detach_buffer(session, &address, &bytes);
	CHECK(address == room && bytes == sizeof room / 2);
	MPI_Comm_free(&comm), MPI_Comm_free(&parent);

	/* Ending a session does not wait for the sends of another. */
	EQUAL(post(WORLD, 6), MPI_SUCCESS);
	MPI_Session_finalize(&session);
	take(WORLD, 6);
	MPI_Buffer_detach(&address, &bytes);
	CHECK(address == MPI_BUFFER_AUTOMATIC);
	return finish();
}
