/* MPI_Win_lock_all beside shared and exclusive locks, on at least four ranks. The argument chooses the test. */
#include <pthread.h>

#include "windows.h"

enum { ROUNDS = 60, LONG_HOLD_US = 700000 };

static int get(struct window *w, int target)
{
	int value;
	MPI_Get(&value, 1, MPI_INT, target, AT(w, target, 0), 1, MPI_INT, w->win);
	MPI_Win_flush(target, w->win);
	return value;
}

/* Not atomic, so it loses counts unless the lock excludes. */
static void add(struct window *w, int target, int amount)
{
	int value = get(w, target) + amount;
	MPI_Put(&value, 1, MPI_INT, target, AT(w, target, 0), 1, MPI_INT, w->win);
	MPI_Win_flush(target, w->win);
}

static void check_sum_is_zero(struct window *w)
{
	int sum = 0;
	MPI_Win_lock_all(0, w->win);
	EACH(i, size)
		sum += get(w, size - 1 - i);
	MPI_Win_unlock_all(w->win);
	EQUAL(sum, 0);
}

/* Ranks move amounts between two targets, which all of them lock in one order, while others add up all targets. */
static void transfers(struct window *w, int descending)
{
	unsigned seed = rank;

	EACH(round, ROUNDS) {
		int low = rand_r(&seed) % (size - 1), high = low + 1 + rand_r(&seed) % (size - 1 - low), what = rand_r(&seed) % 8;
		int first = descending ? high : low, second = descending ? low : high;
		if (what < 3) {
			check_sum_is_zero(w);
			continue;
		}
		MPI_Win_lock(what == 3 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, first, 0, w->win);
		int before = get(w, first);
		MPI_Win_lock(what == 4 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, second, 0, w->win);
		EQUAL(get(w, first), before);
		if (what > 4)
			add(w, first, -round), add(w, second, round);
		MPI_Win_unlock(first, w->win);
		MPI_Win_unlock(second, w->win);
	}
	MPI_Barrier(WORLD);
	check_sum_is_zero(w);
}

static void ascending(struct window *w) { transfers(w, 0); }
static void descending(struct window *w) { transfers(w, 1); }

struct pair {
	struct window *w;
	int first;
};

static void *move_within(void *arg)
{
	struct pair *p = arg;
	EACH(round, ROUNDS / 3) {
		EACH(i, 2)
			MPI_Win_lock(MPI_LOCK_EXCLUSIVE, p->first + i, 0, p->w->win), add(p->w, p->first + i, i ? 1 : -1);
		EACH(i, 2)
			MPI_Win_unlock(p->first + i, p->w->win);
	}
	return NULL;
}

/* Two threads of each odd rank take exclusive locks at once. */
static void threads(struct window *w)
{
	pthread_t other;

	if (rank % 2) {
		pthread_create(&other, NULL, move_within, &(struct pair){w, 2});
		move_within(&(struct pair){w, 0});
		pthread_join(other, NULL);
	} else {
		EACH(round, ROUNDS / 3)
			check_sum_is_zero(w);
	}
	MPI_Barrier(WORLD);
	MPI_Win_lock_all(0, w->win);
	EQUAL(get(w, 3), ROUNDS / 3 * (size / 2));
	MPI_Win_unlock_all(w->win);
}

enum { ALL = -1 };

static void lock(struct window *w, int type, int target) { type == ALL ? MPI_Win_lock_all(0, w->win) : MPI_Win_lock(type, target, 0, w->win); }
static void unlock(struct window *w, int type, int target) { type == ALL ? MPI_Win_unlock_all(w->win) : MPI_Win_unlock(target, w->win); }

/* Rank 1 holds a lock until rank 3 has had one that does not conflict with it, though rank 2 waits for one that conflicts with both. */
static void past_a_waiter(int held, int awaited, int passing, int target)
{
	struct window w = open_window(MPI_WIN_FLAVOR_ALLOCATE, 1);

	if (rank == 1)
		lock(&w, held, 2);
	MPI_Barrier(WORLD);
	if (rank == 1) {
		MPI_Recv(NULL, 0, MPI_INT, 3, 0, WORLD, MPI_STATUS_IGNORE);
		unlock(&w, held, 2);
	} else if (rank == 2) {
		lock(&w, awaited, 2), unlock(&w, awaited, 2);
	} else if (rank == 3) {
		usleep(100000); /* for rank 2 to ask */
		EACH(i, 50) /* only the first has to wait */
			lock(&w, passing, target), unlock(&w, passing, target);
		MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
	}
	MPI_Win_free(&w.win);
}

/* Ranks 1 and 2 hold their locks by turns, with long overlaps, until rank 3 has written. */
static void no_starving(int type)
{
	struct window w = open_window(MPI_WIN_FLAVOR_CREATE, 1);

	usleep(rank == 2 ? LONG_HOLD_US / 2 : rank == 3 ? LONG_HOLD_US * 3 / 4 : 0);
	for (int written = 0; (rank == 1 || rank == 2) && !written; unlock(&w, type, 0)) {
		lock(&w, type, 0);
		if (!(written = get(&w, 0)))
			usleep(LONG_HOLD_US);
	}
	if (rank == 3)
		lock(&w, MPI_LOCK_EXCLUSIVE, 0), add(&w, 0, 1), unlock(&w, MPI_LOCK_EXCLUSIVE, 0);
	MPI_Win_free(&w.win);
}

int main(int argc, char **argv)
{
	const char *how = argv[1];
	int level;

	MPI_Init_thread(NULL, NULL, strcmp(how, "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
	learn_ranks();
	if (strcmp(how, "mixed") == 0) {
		on_every_kind(ascending, 1);
		on_every_kind(descending, 1);
	} else if (strcmp(how, "threads") == 0) {
		on_every_kind(threads, 1);
	} else if (strcmp(how, "waiters") == 0) {
		past_a_waiter(MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE, MPI_LOCK_SHARED, 2);
		past_a_waiter(MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE, ALL, 2);
		past_a_waiter(ALL, MPI_LOCK_EXCLUSIVE, MPI_LOCK_SHARED, 2);
		past_a_waiter(ALL, MPI_LOCK_EXCLUSIVE, ALL, 2);
		past_a_waiter(MPI_LOCK_EXCLUSIVE, ALL, MPI_LOCK_EXCLUSIVE, 1);
		past_a_waiter(MPI_LOCK_EXCLUSIVE, ALL, MPI_LOCK_SHARED, 1);
	} else {
		no_starving(strcmp(how, "starve-all") ? MPI_LOCK_SHARED : ALL);
	}
	return finish();
}
