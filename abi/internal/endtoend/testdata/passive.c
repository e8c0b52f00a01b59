/* Epochs that need nothing of their target. With an argument, threads share a window, or ranks wait for a lock. */
#include <pthread.h>
#include <sched.h>

#include "windows.h"

enum { LONG = 100000, THREADS = 3, ROUNDS = 200 };

/* The target leaves MPI until it sees the last word change. */
static void unattended(struct window *w)
{
	static int data[LONG];
	int one = 1, old;

	if (rank == 0) {
		while (__atomic_load_n(&w->own[LONG], __ATOMIC_ACQUIRE) < size - 1)
			sched_yield();
		EQUAL(w->own[LONG - 1], size - 1);
		return;
	}
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
	MPI_Get(data, LONG, MPI_INT, 0, AT(w, 0, 0), LONG, MPI_INT, w->win);
	MPI_Win_flush(0, w->win);
	data[LONG - 1]++;
	MPI_Put(data, LONG, MPI_INT, 0, AT(w, 0, 0), LONG, MPI_INT, w->win);
	MPI_Win_unlock(0, w->win);
	MPI_Win_lock_all(0, w->win);
	MPI_Fetch_and_op(&one, &old, MPI_INT, 0, AT(w, 0, LONG), MPI_SUM, w->win);
	MPI_Win_unlock_all(w->win);
}

/* A rank that spins on a window still moves its messages. */
static void spin(struct window *w, int by_request)
{
	int one = 1, seen = 0;
	MPI_Request r, get;

	MPI_Win_lock_all(0, w->win);
	if (rank == 0) {
		MPI_Irecv(NULL, 0, MPI_INT, 1, 0, WORLD, &r);
		for (; !seen && by_request; MPI_Wait(&get, MPI_STATUS_IGNORE))
			MPI_Rget_accumulate(NULL, 0, MPI_INT, &seen, 1, MPI_INT, 0, AT(w, 0, 0), 1, MPI_INT, MPI_NO_OP, w->win, &get);
		for (; !seen; MPI_Win_flush(0, w->win))
			MPI_Fetch_and_op(NULL, &seen, MPI_INT, 0, AT(w, 0, 0), MPI_NO_OP, w->win);
		MPI_Wait(&r, MPI_STATUS_IGNORE);
	} else if (rank == 1) {
		MPI_Ssend(NULL, 0, MPI_INT, 0, 0, WORLD);
		MPI_Accumulate(&one, 1, MPI_INT, 0, AT(w, 0, 0), 1, MPI_INT, MPI_REPLACE, w->win);
	}
	MPI_Win_unlock_all(w->win);
}

static void spin_on_flush(struct window *w) { spin(w, 0); }
static void spin_on_request(struct window *w) { spin(w, 1); }

/* Many short RMA operations arrive while the target enters and leaves waits. Each must be applied exactly once, by
 * origin or target. */
static void many_short_accesses(struct window *w)
{
	for (int round = 0, sum = 0; round < 20; round++, MPI_Barrier(WORLD)) {
		if (rank != 0) {
			usleep(round % 3 * 100);
			continue;
		}
		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, w->win);
		for (int i = 0; i < 30; i++, sum += 3) {
			int one = 1, old, refused, expected = sum + 2, next = sum + 3, n = 1 + i % 14, out[14], in[14];
			for (int k = 0; k < n; k++)
				out[k] = sum + k;
			MPI_Put(out, n, MPI_INT, 1, AT(w, 1, 1), n, MPI_INT, w->win);
			MPI_Fetch_and_op(&one, &old, MPI_INT, 1, AT(w, 1, 0), MPI_SUM, w->win);
			MPI_Accumulate(&one, 1, MPI_INT, 1, AT(w, 1, 0), 1, MPI_INT, MPI_SUM, w->win);
			MPI_Win_flush(1, w->win);
			EQUAL(old, sum);
			MPI_Get(in, n, MPI_INT, 1, AT(w, 1, 1), n, MPI_INT, w->win);
			MPI_Compare_and_swap(&one, &sum, &refused, MPI_INT, 1, AT(w, 1, 0), w->win);
			MPI_Compare_and_swap(&next, &expected, &old, MPI_INT, 1, AT(w, 1, 0), w->win);
			MPI_Win_flush(1, w->win);
			EQUAL(refused, expected);
			EQUAL(old, expected);
			CHECK(memcmp(in, out, n * sizeof(int)) == 0);
		}
		MPI_Win_unlock(1, w->win);
	}
	EQUAL(w->own[0], rank == 1 ? 20 * 30 * 3 : 0);
}

static void *count(void *window)
{
	struct window *w = window;

	for (int i = 0, one = 1, old; i < ROUNDS; i++) {
		MPI_Fetch_and_op(&one, &old, MPI_INT, i % size, AT(w, i % size, 0), MPI_SUM, w->win);
		MPI_Win_flush(i % size, w->win);
	}
	return NULL;
}

static void threads(struct window *w)
{
	pthread_t all[THREADS];
	int total;

	MPI_Win_lock_all(0, w->win);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&all[i], NULL, count, w);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
	MPI_Win_unlock_all(w->win);
	MPI_Barrier(WORLD);
	MPI_Allreduce(w->own, &total, 1, MPI_INT, MPI_SUM, WORLD);
	EQUAL(total, size * THREADS * ROUNDS);
}

/* Rank 0 holds a lock for longer than it takes to find a hang, or for ever. */
static void hold(int for_ever)
{
	struct window w = open_window(MPI_WIN_FLAVOR_CREATE, 1);

	MPI_Win_set_name(w.win, "tasks");
	if (rank == 0)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w.win);
	MPI_Barrier(WORLD);
	if (rank > 0)
		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win); /* @lock */
	else if (for_ever)
		MPI_Barrier(WORLD); /* @barrier */
	else
		sleep(3);
	MPI_Win_unlock(0, w.win);
	MPI_Win_free(&w.win);
}

static void *await_writer(void *value)
{
	MPI_Recv(value, 1, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
	return NULL;
}

/* Rank 0 keeps a shared lock until rank 2 has had one, though rank 1 has asked first for an exclusive one.
   With threads, another of rank 2's is the one that polls. */
static void behind_writer(int target, int threaded)
{
	struct window w = open_window(MPI_WIN_FLAVOR_ALLOCATE, 1);
	int value = -1, written = 7;
	pthread_t poller;

	if (rank == 0)
		MPI_Win_lock(MPI_LOCK_SHARED, target, 0, w.win);
	MPI_Barrier(WORLD);
	if (rank == 0) {
		MPI_Recv(&value, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE);
		EQUAL(value, 0);
		MPI_Win_unlock(target, w.win);
	} else if (rank == 1) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w.win);
		MPI_Put(&written, 1, MPI_INT, target, 0, 1, MPI_INT, w.win);
		MPI_Win_unlock(target, w.win);
		MPI_Send(&written, 1, MPI_INT, 2, 1, WORLD);
	} else {
		if (threaded)
			pthread_create(&poller, NULL, await_writer, &written);
		usleep(100000); /* for the writer to ask */
		MPI_Win_lock_all(0, w.win);
		MPI_Get(&value, 1, MPI_INT, target, 0, 1, MPI_INT, w.win);
		MPI_Win_unlock_all(w.win);
		MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
		if (threaded)
			pthread_join(poller, NULL);
		else
			await_writer(&written);
	}
	MPI_Barrier(WORLD);
	EQUAL(w.own[0], rank == target ? written : 0);
	MPI_Win_free(&w.win);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	int level;

	MPI_Init_thread(NULL, NULL, strcmp(how, "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
	learn_ranks();
	if (strcmp(how, "stuck") == 0 || strcmp(how, "slow") == 0) {
		hold(strcmp(how, "stuck") == 0);
		return finish();
	}
	if (argc > 2) {
		behind_writer(0, level == MPI_THREAD_MULTIPLE);
		behind_writer(2, level == MPI_THREAD_MULTIPLE);
		return finish();
	}
	on_every_kind(unattended, LONG + 1);
	on_every_kind(many_short_accesses, 15);
	on_every_kind(spin_on_flush, 1);
	on_every_kind(spin_on_request, 1);
	if (level == MPI_THREAD_MULTIPLE)
		on_every_kind(threads, 1);
	return finish();
}
