/* Many non-blocking and persistent collectives under way at once, for long enough that they come to use collective
 * segments. Counts change from call to call, and ranks start persistent requests, and complete all, in orders of
 * their own. The arguments are the number of rounds and a seed. */
#include "check.h"

enum { SLOTS = 6, MOST = 40000, KINDS = 8 };
/* These lie on both sides of what a post holds, on 2 to 7 ranks. */
static const int choices[] = {0, 0, 1, 2, 3, 10, 11, 500, 4654, 4655, 16382, 16383, 32766, 32767, MOST};
static unsigned shared_seed, own_seed;

static struct call {
	int kind, root, turn, *out, *in, counts[MAX_RANKS][MAX_RANKS];
	int sent[MAX_RANKS], received[MAX_RANKS], places[MAX_RANKS];
} calls[SLOTS];
enum { ALLTOALLV, ALLGATHERV, GATHERV, SCATTERV, REDUCE_SCATTER, OWN_ALLREDUCE, BCAST, BARRIER };
static MPI_Request requests[SLOTS];

static int pick(int n) { return rand_r(&shared_seed) % n; }
static int value(int turn, int from, int to, int i) { return turn * 31 + from * 7 + to * 3 + i; }

/* It is given a handle that the program has freed meanwhile. */
static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	int bytes;
	MPI_Type_size(*type, &bytes);
	EACH(i, *count * bytes / (int)sizeof(int))
		((int *)inout)[i] += ((int *)in)[i];
}

static void draw(struct call *c)
{
	int few = pick(4) ? 8 : sizeof choices / sizeof *choices;
	c->kind = pick(KINDS), c->root = pick(size);
	EACH(from, size) EACH(to, size) {
		int *count = &c->counts[from][to];
		*count = choices[pick(few)];
		if (c->kind == ALLGATHERV || c->kind == GATHERV)
			*count = c->counts[from][0];
		else if (c->kind != ALLTOALLV)
			*count = c->counts[0][c->kind >= OWN_ALLREDUCE ? 0 : to];
	}
	EACH(peer, size)
		c->sent[peer] = c->counts[rank][peer], c->received[peer] = c->counts[peer][rank], c->places[peer] = peer * MOST;
}

static int scatters(const struct call *c) { return c->kind == ALLTOALLV || c->kind == SCATTERV || c->kind == REDUCE_SCATTER; }

static void fill(struct call *c, int turn)
{
	c->turn = turn;
	for (int to = 0, at = 0; to < (scatters(c) ? size : 1); at += c->sent[to++])
		EACH(i, c->sent[to])
			(c->kind == BCAST ? c->in : c->out)[(c->kind == REDUCE_SCATTER ? at : to * MOST) + i] = value(turn, rank, to, i);
}

#define MAKE(start, init, ...) (persistent ? init(__VA_ARGS__, comm, MPI_INFO_NULL, request) : start(__VA_ARGS__, comm, request))
static void make(struct call *c, int persistent, MPI_Comm comm, MPI_Request *request)
{
	MPI_Datatype type;
	MPI_Op op;

	MPI_Type_contiguous(1, MPI_INT, &type);
	MPI_Type_commit(&type);
	MPI_Op_create(add, 1, &op);
	switch (c->kind) {
	case ALLTOALLV: MAKE(MPI_Ialltoallv, MPI_Alltoallv_init, c->out, c->sent, c->places, type, c->in, c->received, c->places, MPI_INT); break;
	case ALLGATHERV: MAKE(MPI_Iallgatherv, MPI_Allgatherv_init, c->out, c->sent[0], MPI_INT, c->in, c->received, c->places, type); break;
	case GATHERV: MAKE(MPI_Igatherv, MPI_Gatherv_init, c->out, c->sent[0], type, c->in, c->received, c->places, type, c->root); break;
	case SCATTERV: MAKE(MPI_Iscatterv, MPI_Scatterv_init, c->out, c->sent, c->places, type, c->in, c->sent[rank], type, c->root); break;
	case REDUCE_SCATTER: MAKE(MPI_Ireduce_scatter, MPI_Reduce_scatter_init, c->out, c->in, c->sent, MPI_INT, MPI_SUM); break;
	case OWN_ALLREDUCE: MAKE(MPI_Iallreduce, MPI_Allreduce_init, c->out, c->in, c->sent[0], type, op); break;
	case BCAST: MAKE(MPI_Ibcast, MPI_Bcast_init, c->in, c->sent[0], type, c->root); break;
	default: persistent ? MPI_Barrier_init(comm, MPI_INFO_NULL, request) : MPI_Ibarrier(comm, request);
	}
	MPI_Op_free(&op);
	MPI_Type_free(&type);
}

static void verify(const struct call *c)
{
	int to = scatters(c) ? rank : 0;
	if (c->kind == BARRIER || (c->kind == GATHERV && rank != c->root))
		return;
	if (c->kind <= GATHERV) {
		EACH(from, size) EACH(i, c->received[from])
			EQUAL(c->in[from * MOST + i], value(c->turn, from, to, i));
		return;
	}
	int rooted = c->kind == SCATTERV || c->kind == BCAST;
	EACH(i, c->sent[rank])
		EQUAL(c->in[i], rooted ? value(c->turn, c->root, to, i) : size * value(c->turn, 0, to, i) + 7 * size * (size - 1) / 2);
}

static void complete_some(int count)
{
	if (rand_r(&own_seed) % 200 == 0)
		usleep(rand_r(&own_seed) % 2000);
	for (int first = rand_r(&own_seed) % SLOTS, i = 0, done; i < count; i++) {
		int slot = (first + i) % SLOTS;
		if (rand_r(&own_seed) % 2)
			MPI_Test(&requests[slot], &done, MPI_STATUS_IGNORE);
		MPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
		verify(&calls[slot]);
	}
}

/* The communicator is freed while requests still need it. */
static void round_of(int persistent, int *turn)
{
	MPI_Comm comm;
	int turns = 1 + pick(90);

	MPI_Comm_dup(WORLD, &comm);
	EACH(t, turns) {
		EACH(slot, SLOTS) {
			if (!persistent || t == 0)
				draw(&calls[slot]);
			fill(&calls[slot], ++*turn);
			if (!persistent || t == 0)
				make(&calls[slot], persistent, comm, &requests[slot]);
		}
		for (int first = rand_r(&own_seed) % SLOTS, i = 0; persistent && i < SLOTS; i++)
			MPI_Start(&requests[(first + i) % SLOTS]);
		if (t == (persistent ? 0 : turns - 1))
			MPI_Comm_free(&comm);
		else if (!persistent && pick(3) == 0)
			MPI_Barrier(comm);
		complete_some(SLOTS);
	}
	for (int slot = 0; persistent && slot < SLOTS; slot++)
		MPI_Request_free(&requests[slot]);
}

/* There are more communicators than a rank has segments. */
static void many_communicators(void)
{
	enum { COMMS = 600 };
	static MPI_Comm comms[COMMS];

	EACH(i, COMMS)
		MPI_Comm_dup(WORLD, &comms[i]);
	EACH(turn, 40) {
		EACH(i, COMMS) {
			int own = turn + i, sums[2];
			MPI_Iallreduce(&own, &sums[0], 1, MPI_INT, MPI_SUM, comms[i], requests);
			MPI_Allreduce(&own, &sums[1], 1, MPI_INT, MPI_SUM, comms[i]);
			MPI_Wait(requests, MPI_STATUS_IGNORE);
			INTS(sums, size * own, size * own);
		}
	}
	EACH(i, COMMS)
		MPI_Comm_free(&comms[i]);
}

/* Whether its item is short or long, a v-collective reports counts that disagree, and later calls still work. */
static void disagreeing_counts(void)
{
	MPI_Comm comm;
	int counts[MAX_RANKS], places[MAX_RANKS], class;

	MPI_Comm_dup(WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	EACH(turn, 200) {
		int too_long = turn % 50 == 49 && rank == 0, sent = turn % 50 < 49 || rank != 1 ? 2 : turn < 100 ? 3 : MOST;
		EACH(peer, size)
			counts[peer] = 2, places[peer] = 2 * peer;
		calls->out[0] = turn;
		MPI_Error_class(MPI_Gatherv(calls->out, sent, MPI_INT, calls->in, counts, places, MPI_INT, 0, comm), &class);
		EQUAL(class, too_long ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
		for (int peer = 0; rank == 0 && peer < size; peer++)
			EQUAL(calls->in[2 * peer], turn);
	}
	MPI_Comm_free(&comm);
}

/* The end of a session does not wait for what a collective of another has started in the background. */
static void other_session(void)
{
	MPI_Comm comm;
	MPI_Session session;

	MPI_Comm_dup(WORLD, &comm);
	EACH(turn, 8) {
		MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
		if (rank == 1)
			MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
		MPI_Ibarrier(comm, requests);
		MPI_Session_finalize(&session);
		if (rank == 0)
			MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
		MPI_Wait(requests, MPI_STATUS_IGNORE);
	}
	MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
	int turn = 0;

	start();
	shared_seed = atoi(argv[argc - 1]), own_seed = shared_seed + 1 + rank;
	EACH(slot, SLOTS)
		calls[slot].out = calloc(size * MOST, sizeof(int)), calls[slot].in = calloc(size * MOST, sizeof(int));
	EACH(round, atoi(argv[argc - 2]))
		round_of(pick(2), &turn);
	many_communicators();
	disagreeing_counts();
	other_session();
	round_of(0, &turn);
	return finish();
}
