/* The cases of steady.c for one-sided calls. Other programs check their results. */

static MPI_Win win;
static MPI_Aint target; /* the displacement of the next rank's memory */
static MPI_Group origins, targets;

#define AT(place) next, target + (place) * MOST * (MPI_Aint)sizeof(int)
#define RESULT(place) (in + (place) * MOST)

static void accesses(void)
{
	type = step % 2 ? spaced : MPI_INT;
	MPI_Put(out, COUNT, type, AT(0), COUNT, type, win);
	MPI_Get(RESULT(0), COUNT, type, AT(1), COUNT, type, win);
	MPI_Accumulate(out, COUNT, type, AT(2), COUNT, type, MPI_SUM, win);
	MPI_Get_accumulate(out, COUNT, type, RESULT(1), COUNT, type, AT(3), COUNT, type, MPI_SUM, win);
	MPI_Fetch_and_op(out, RESULT(2), MPI_INT, AT(4), MPI_MAX, win);
	MPI_Compare_and_swap(out, out + 1, RESULT(3), MPI_INT, AT(5), win);
}

static void fences(void)
{
	MPI_Win_fence(0, win), accesses(), MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
}

static void posts(void)
{
	int done;

	MPI_Win_post(origins, 0, win), MPI_Win_start(targets, 0, win), accesses(), MPI_Win_complete(win);
	if (step % 2)
		MPI_Win_wait(win);
	else
		do
			MPI_Win_test(win, &done);
		while (!done);
}

static void locks(void)
{
	MPI_Win_lock(step % 4 < 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, next, 0, win);
	accesses(), MPI_Win_flush_local(next, win), MPI_Win_flush(next, win);
	MPI_Win_unlock(next, win);
}

static void with_requests(void)
{
	MPI_Request r[4];

	type = step % 2 ? spaced : MPI_INT;
	MPI_Win_lock_all(0, win);
	MPI_Rput(out, COUNT, type, AT(0), COUNT, type, win, r);
	MPI_Rget(RESULT(0), COUNT, type, AT(1), COUNT, type, win, r + 1);
	MPI_Raccumulate(out, COUNT, type, AT(2), COUNT, type, MPI_SUM, win, r + 2);
	MPI_Rget_accumulate(out, COUNT, type, RESULT(1), COUNT, type, AT(3), COUNT, type, MPI_SUM, win, r + 3);
	MPI_Waitall(4, r, MPI_STATUSES_IGNORE);
	MPI_Win_flush_local_all(win), MPI_Win_flush_all(win), MPI_Win_sync(win);
	MPI_Win_unlock_all(win);
}

static void attachments(void) { MPI_Win_attach(win, out, 4 * COUNT), MPI_Win_detach(win, out); }

static void shared_memory(void)
{
	MPI_Aint bytes;
	disp_t unit;
	void *base;

	MPI_Win_shared_query(win, 0, &bytes, &unit, &base), EQUAL(bytes, 8);
}

#define REPEAT_ON(flavor, name) (repeat(name, #name " of a window that is " flavor), PMPI_Barrier(WORLD))
#define EPOCHS(flavor) \
	(REPEAT_ON(flavor, fences), REPEAT_ON(flavor, posts), REPEAT_ON(flavor, locks), REPEAT_ON(flavor, with_requests), MPI_Win_free(&win))

static void all_windows(void)
{
	static int memory[6 * MOST];
	MPI_Group world;
	MPI_Aint address;
	void *base;

	MPI_Comm_group(WORLD, &world);
	MPI_Group_incl(world, 1, &previous, &origins);
	MPI_Group_incl(world, 1, &next, &targets);
	MPI_Win_allocate(sizeof memory, 1, MPI_INFO_NULL, WORLD, &base, &win);
	EPOCHS("allocated");
	MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, WORLD, &win);
	EPOCHS("created");
	MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
	MPI_Win_attach(win, memory, sizeof memory);
	MPI_Get_address(memory, &address);
	PMPI_Sendrecv(&address, 1, MPI_AINT, previous, 0, &target, 1, MPI_AINT, next, 0, WORLD, IGNORE);
	REPEAT(attachments);
	EPOCHS("dynamic");
	MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &win);
	REPEAT(shared_memory);
	MPI_Win_free(&win);
}
