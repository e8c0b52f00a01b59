/* The cases of steady.c for point to point, requests and probes. */

static MPI_Session session;

#define TO_NEXT out, COUNT, type, next, 0, WORLD
#define FROM_PREVIOUS in, COUNT, type, previous, 0, WORLD

/* SENT runs statements that bring the previous rank's message, and checks that they have. */
#define SENT(...) ({ out[0] = step + rank, in[0] = -1; __VA_ARGS__; EQUAL(in[0], step + previous); })

static void blocking(void)
{
	MPI_Request r;

	SENT(MPI_Irecv(FROM_PREVIOUS, &r), MPI_Send(TO_NEXT), MPI_Wait(&r, IGNORE));
	SENT(MPI_Irecv(FROM_PREVIOUS, &r), MPI_Ssend(TO_NEXT), MPI_Wait(&r, IGNORE));
	SENT(MPI_Irecv(FROM_PREVIOUS, &r), PMPI_Barrier(WORLD), MPI_Rsend(TO_NEXT), MPI_Wait(&r, IGNORE));
	SENT(MPI_Bsend(TO_NEXT), MPI_Recv(FROM_PREVIOUS, IGNORE), MPI_Buffer_flush());
	SENT(MPI_Sendrecv(out, COUNT, type, next, 0, FROM_PREVIOUS, IGNORE));
	SENT(in[0] = out[0], MPI_Sendrecv_replace(in, COUNT, type, next, 0, previous, 0, WORLD, IGNORE));
}

static void nonblocking(void)
{
	MPI_Request r[2];
	MPI_Status s[2];
	int done, which[2];

	SENT(MPI_Irecv(FROM_PREVIOUS, r), MPI_Isend(TO_NEXT, r + 1), MPI_Waitall(2, r, s));
	SENT(MPI_Irecv(FROM_PREVIOUS, r), MPI_Issend(TO_NEXT, r + 1); EACH(i, 2) MPI_Waitany(2, r, which, s));
	SENT(MPI_Irecv(FROM_PREVIOUS, r), MPI_Ibsend(TO_NEXT, r + 1); do MPI_Waitsome(2, r, &done, which, s); while (done != MPI_UNDEFINED));
	SENT(MPI_Irecv(FROM_PREVIOUS, r), PMPI_Barrier(WORLD), MPI_Irsend(TO_NEXT, r + 1); do MPI_Testall(2, r, &done, s); while (!done));
	SENT(MPI_Isendrecv(out, COUNT, type, next, 0, FROM_PREVIOUS, r); do MPI_Test(r, &done, s); while (!done));
	SENT(in[0] = out[0], MPI_Isendrecv_replace(in, COUNT, type, next, 0, previous, 0, WORLD, r); do MPI_Testany(1, r, which, &done, s); while (!done));
	MPI_Buffer_iflush(r);
	do
		MPI_Testsome(1, r, &done, which, s);
	while (done != MPI_UNDEFINED);
}

static void persistent(void)
{
	MPI_Request receive, r[2];

	MPI_Recv_init(FROM_PREVIOUS, &receive);
	r[0] = receive;
	SENT(MPI_Send_init(TO_NEXT, r + 1), MPI_Startall(2, r), MPI_Waitall(2, r, MPI_STATUSES_IGNORE), MPI_Request_free(r + 1));
	SENT(MPI_Ssend_init(TO_NEXT, r + 1), MPI_Startall(2, r), MPI_Waitall(2, r, MPI_STATUSES_IGNORE), MPI_Request_free(r + 1));
	SENT(MPI_Bsend_init(TO_NEXT, r + 1), MPI_Startall(2, r), MPI_Waitall(2, r, MPI_STATUSES_IGNORE), MPI_Request_free(r + 1));
	MPI_Rsend_init(TO_NEXT, r + 1);
	SENT(MPI_Start(r), PMPI_Barrier(WORLD), MPI_Start(r + 1), MPI_Waitall(2, r, MPI_STATUSES_IGNORE));
	EACH(i, 2) MPI_Request_free(r + i);
}

static void probes(void)
{
	MPI_Request r[2];
	MPI_Message m;
	MPI_Status s;
	int found;

	SENT(MPI_Isend(TO_NEXT, r), MPI_Probe(previous, 0, WORLD, &s), MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, &s), CHECK(found),
	     MPI_Mprobe(previous, 0, WORLD, &m, &s), MPI_Mrecv(in, COUNT, type, &m, &s), MPI_Wait(r, IGNORE));
	SENT(MPI_Isend(TO_NEXT, r); do MPI_Improbe(previous, MPI_ANY_TAG, WORLD, &found, &m, &s); while (!found);
	     MPI_Imrecv(in, COUNT, type, &m, r + 1), MPI_Waitall(2, r, MPI_STATUSES_IGNORE));
	MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &m, &s), MPI_Mrecv(in, COUNT, type, &m, &s), EQUAL(s.MPI_SOURCE, MPI_PROC_NULL);
}

static void partitions(void)
{
	MPI_Request r[2];
	int arrived;

	MPI_Precv_init(in, 4, COUNT, type, previous, 0, WORLD, MPI_INFO_NULL, r);
	MPI_Psend_init(out, 4, COUNT, type, next, 0, WORLD, MPI_INFO_NULL, r + 1);
	SENT(MPI_Startall(2, r), MPI_Pready(0, r[1]), MPI_Pready_range(1, 2, r[1]), MPI_Pready_list(1, (int[]){3}, r[1]);
	     do MPI_Parrived(r[0], 0, &arrived); while (!arrived));
	MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
	EACH(i, 2) MPI_Request_free(r + i);
}

/* The standard ABI's front copies an array of this many requests to the heap. */
static void many_requests(void)
{
	MPI_Request r[MOST];
	MPI_Status s[MOST];
	int done, which[MOST];

	EACH(i, MOST) MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 1, inter, r + i);
	MPI_Request_get_status(r[0], &done, s), CHECK(!done);
	MPI_Request_get_status_any(MOST, r, which, &done, s), CHECK(!done);
	EACH(i, MOST) MPI_Cancel(r + i);
	MPI_Request_get_status_all(MOST, r, &done, s), CHECK(done);
	MPI_Request_get_status_some(MOST, r, &done, which, s), EQUAL(done, MOST);
	MPI_Waitall(MOST, r, s), MPI_Test_cancelled(s + MOST - 1, &done), CHECK(done);
}

static void across_groups(void)
{
	MPI_Request r[2];

	if (rank < 2) {
		MPI_Bsend(&step, 1, MPI_INT, 0, 0, inter);
		MPI_Recv(in, 1, MPI_INT, 0, 0, inter, IGNORE), EQUAL(in[0], step);
	}
	MPI_Comm_flush_buffer(inter), MPI_Session_flush_buffer(session);
	MPI_Comm_iflush_buffer(inter, r), MPI_Session_iflush_buffer(session, r + 1), MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
}

static void long_derived(void)
{
	type = spaced, scale = 1000;
	blocking(), nonblocking(), persistent(), probes(), partitions();
}

static void all_transfers(void)
{
	static char room[1 << 20];

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Buffer_attach(room, sizeof room);
	MPI_Comm_attach_buffer(inter, MPI_BUFFER_AUTOMATIC, 0);
	REPEAT(blocking), REPEAT(nonblocking), REPEAT(persistent), REPEAT(probes), REPEAT(partitions);
	REPEAT(many_requests), REPEAT(across_groups), REPEAT(long_derived);
	MPI_Session_finalize(&session);
}
