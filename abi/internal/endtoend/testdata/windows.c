/* Accesses and epochs, on every kind of window. */
#include "windows.h"

enum { LONG = 600001, ROUNDS = 20 }; /* more than may be under way at once */

#define GETS 600
static int out[2 * LONG], in[2 * LONG];

static MPI_Datatype every_other(int count)
{
	MPI_Datatype type;
	MPI_Type_vector(count, 1, 2, MPI_INT, &type);
	MPI_Type_commit(&type);
	return type;
}

/* Bit 0 of shape gives the origin gaps, and bit 1 the target. */
static void move(struct window *w, int count, int shape)
{
	MPI_Datatype gaps = every_other(count);
	int here = 1 + (shape & 1), there = 1 + shape / 2;
#define HERE here == 1 ? count : 1, here == 1 ? MPI_INT : gaps
#define THERE next, AT(w, next, 1), there == 1 ? count : 1, there == 1 ? MPI_INT : gaps

	memset(w->own, 0, (2 * count + 1) * sizeof(int));
	memset(in, 0, 2 * count * sizeof(int));
	for (int i = 0; i < count; i++)
		out[i * here] = i + rank;
	MPI_Win_fence(MPI_MODE_NOPRECEDE, w->win);
	MPI_Put(out, HERE, THERE, w->win);
	MPI_Win_fence(0, w->win);
	MPI_Accumulate(out, HERE, THERE, MPI_SUM, w->win);
	MPI_Get_accumulate(out, HERE, in, HERE, THERE, MPI_SUM, w->win);
	MPI_Win_fence(0, w->win);
	for (int i = 0; i < 2 * count; i++) {
		EQUAL(w->own[1 + i], i % there || i / there >= count ? 0 : 3 * (i / there + previous));
		EQUAL(in[i], i % here || i / here >= count ? 0 : 2 * (i / here + rank));
	}
	MPI_Get(in, HERE, THERE, w->win);
	MPI_Type_free(&gaps);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, w->win);
	for (int i = 0; i < count; i++)
		EQUAL(in[i * here], 3 * (i + rank));
	EQUAL(w->own[0], 0);
}

static void shapes(struct window *w)
{
	for (int shape = 0; shape < 4; shape++) {
		move(w, 1, shape);
		move(w, 100, shape);
		move(w, shape == 0 && size <= 3 ? LONG : 20001, shape);
	}
}

static void requests(struct window *w)
{
	MPI_Request r[2];

	MPI_Win_lock_all(0, w->win);
	for (int count = 1; count < LONG; count *= 300) {
		for (int i = 0; i < count; i++)
			out[i] = i + count;
		MPI_Rput(out, count, MPI_INT, next, AT(w, next, 0), count, MPI_INT, w->win, r);
		MPI_Wait(r, MPI_STATUS_IGNORE);
		MPI_Win_flush(next, w->win);
		MPI_Raccumulate(out, count, MPI_INT, next, AT(w, next, 0), count, MPI_INT, MPI_SUM, w->win, r);
		MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, in, count, MPI_INT, next, AT(w, next, 0), count, MPI_INT, MPI_NO_OP, w->win, r + 1);
		MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
		EQUAL(in[0] + in[count - 1], 2 * (3 * count - 1));
		in[count - 1] = 0;
		MPI_Rget(in, count, MPI_INT, next, AT(w, next, 0), count, MPI_INT, w->win, r);
		MPI_Win_flush_local_all(w->win);
		EQUAL(in[count - 1], 2 * (2 * count - 1));
		MPI_Wait(r, MPI_STATUS_IGNORE);
	}
	MPI_Win_unlock_all(w->win);
}

/* More requests than a queue holds, for a target that is in MPI or asleep. They may be tested, or freed before a flush. */
static void many_gets(struct window *w)
{
	MPI_Request r[GETS];

	for (int i = 0; i < GETS; i++)
		w->own[i] = i + rank;
	MPI_Barrier(WORLD);
	for (int round = 0; round < 3; round++) {
		if (rank == 1 && round == 1)
			usleep(20000);
		MPI_Win_lock(MPI_LOCK_SHARED, next, 0, w->win);
		for (int i = 0; i < GETS; i++) {
			in[i] = -1;
			MPI_Rget(in + i, 1, MPI_INT, next, AT(w, next, i), 1, MPI_INT, w->win, r + i);
		}
		for (int i = 0; i < GETS && round == 2; i++)
			MPI_Request_free(r + i);
		if (round == 2)
			MPI_Win_flush(next, w->win);
		for (int done = 0; !done;)
			MPI_Testall(GETS, r, &done, MPI_STATUSES_IGNORE);
		for (int i = 0; i < GETS; i++)
			EQUAL(in[i], i + next);
		MPI_Win_unlock(next, w->win);
	}
}

/* What one rank has put before a fence is there for another's get straight after it. */
static void third_ranks(struct window *w)
{
	MPI_Win_fence(0, w->win);
	for (int i = 1, got; i <= ROUNDS; i++) {
		MPI_Put(&i, 1, MPI_INT, next, AT(w, next, i % 2), 1, MPI_INT, w->win);
		MPI_Get(&got, 1, MPI_INT, previous, AT(w, previous, 1 - i % 2), 1, MPI_INT, w->win);
		MPI_Win_fence(0, w->win);
		EQUAL(got, i - 1);
		EQUAL(w->own[i % 2], i);
	}
}

/* All ranks, on this node and on others, operate on rank 0's words at once. */
static void atomics(struct window *w)
{
	int one = 1, ones[] = {1, 1}, old, seen, tickets = 0, all = size * ROUNDS;
	struct { short value; int index; } pair = {rank % 2, rank};

	MPI_Win_lock_all(0, w->win);
	for (int i = 0; i < ROUNDS; i++) {
		MPI_Fetch_and_op(&one, &old, MPI_INT, 0, AT(w, 0, 0), MPI_SUM, w->win);
		MPI_Win_flush(0, w->win);
		tickets += old;
		MPI_Accumulate(ones, 2, MPI_INT, 0, AT(w, 0, 1), 2, MPI_INT, MPI_SUM, w->win);
		for (seen = 0, old = -1; seen != old; MPI_Win_flush_local(0, w->win)) {
			int more = (old = seen) + 1;
			MPI_Compare_and_swap(&more, &old, &seen, MPI_INT, 0, AT(w, 0, 3), w->win);
		}
	}
	MPI_Accumulate(&pair, 1, MPI_SHORT_INT, 0, AT(w, 0, 4), 1, MPI_SHORT_INT, MPI_MAXLOC, w->win);
	MPI_Win_unlock_all(w->win);
	MPI_Allreduce(MPI_IN_PLACE, &tickets, 1, MPI_INT, MPI_SUM, WORLD);
	EQUAL(tickets, all * (all - 1) / 2);
	if (rank == 0)
		INTS(w->own, all, all, all, all, size > 1, size > 1);
}

static void locks(struct window *w)
{
	int pair[2];

	for (int i = 0; i < ROUNDS; i++) {
		int target = i % 2 * (size - 1);
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w->win);
		MPI_Get(pair, 2, MPI_INT, target, AT(w, target, 0), 2, MPI_INT, w->win);
		for (int j = 0; j < 2; j++) {
			MPI_Win_flush(target, w->win);
			pair[j]++;
			MPI_Put(pair + j, 1, MPI_INT, target, AT(w, target, j), 1, MPI_INT, w->win);
		}
		MPI_Win_unlock(target, w->win);

		i % 3 ? MPI_Win_lock(MPI_LOCK_SHARED, target, 0, w->win) : MPI_Win_lock_all(0, w->win);
		MPI_Get(pair, 2, MPI_INT, target, AT(w, target, 0), 2, MPI_INT, w->win);
		i % 3 ? MPI_Win_unlock(target, w->win) : MPI_Win_unlock_all(w->win);
		EQUAL(pair[0], pair[1]);
	}
	MPI_Barrier(WORLD);
	MPI_Allreduce(w->own, pair, 1, MPI_INT, MPI_SUM, WORLD);
	EQUAL(pair[0], size * ROUNDS);
}

static void posts(struct window *w)
{
	MPI_Group origin = group_of(previous), target = group_of(next);

	for (int i = 1, done; i <= ROUNDS; i++) {
		int assert = i % 4 ? 0 : MPI_MODE_NOCHECK;
		w->own[0] = -1;
		MPI_Win_post(origin, assert, w->win);
		if (assert)
			MPI_Barrier(WORLD);
		MPI_Win_start(target, assert, w->win);
		MPI_Put(&i, 1, MPI_INT, next, AT(w, next, 0), 1, MPI_INT, w->win);
		MPI_Win_complete(w->win);
		for (done = 0; i % 2 && !done;)
			MPI_Win_test(w->win, &done);
		if (!done)
			MPI_Win_wait(w->win);
		EQUAL(w->own[0], i);
	}
	MPI_Group_free(&origin);
	MPI_Group_free(&target);
}

static void loads_and_stores(struct window *w)
{
	MPI_Aint bytes;
	disp_t unit;
	int *theirs;

	if (w->flavor != MPI_WIN_FLAVOR_SHARED)
		return;
	MPI_Win_shared_query(w->win, next, &bytes, &unit, &theirs);
	CHECK(bytes == 3 * sizeof(int) && unit == 1 && theirs == w->own + 3 * (next - rank));
	MPI_Win_lock_all(MPI_MODE_NOCHECK, w->win);
	theirs[2] = rank;
	MPI_Win_sync(w->win);
	MPI_Barrier(WORLD);
	MPI_Win_sync(w->win);
	MPI_Win_unlock_all(w->win);
	EQUAL(w->own[2], previous);
}

int main(void)
{
	start();
	on_every_kind(shapes, 2 * LONG + 1);
	on_every_kind(requests, LONG);
	on_every_kind(many_gets, GETS);
	on_every_kind(third_ranks, 2);
	on_every_kind(atomics, 6);
	on_every_kind(locks, 2);
	on_every_kind(posts, 1);
	on_every_kind(loads_and_stores, 3);
	return finish();
}
