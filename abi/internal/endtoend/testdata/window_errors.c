/* What a window refuses, and what it knows of itself. */
#include "windows.h"

static MPI_Win raised_on;
static int raised, deleted;

static void handler(MPI_Win *win, int *code, ...) { raised_on = *win, MPI_Error_class(*code, &raised); }
static int deleter(MPI_Win win, int key, void *value, void *state) { return deleted = *(int *)value, MPI_SUCCESS; }

static void handle_errors(MPI_Win win)
{
	MPI_Errhandler made;
	MPI_Win_create_errhandler(handler, &made);
	MPI_Win_set_errhandler(win, made);
	MPI_Errhandler_free(&made);
}

/* The calls must raise that class, on the window. */
#define FAIL(class, ...) (raised = 0, __VA_ARGS__, EQUAL(raised, class), CHECK(raised_on == w->win))
#define PUT(target, index, count) MPI_Put(data, count, MPI_INT, target, AT(w, next, index), count, MPI_INT, w->win)

enum { INTS = 30000 };
static int data[INTS];

static void epochs(struct window *w)
{
	MPI_Group nobody = MPI_GROUP_EMPTY;

	handle_errors(w->win);
	FAIL(MPI_ERR_RMA_SYNC, PUT(next, 0, 1));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_unlock(next, w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_unlock_all(w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_flush(next, w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_flush_all(w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_complete(w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_wait(w->win));
	FAIL(MPI_ERR_LOCKTYPE, MPI_Win_lock(0, next, 0, w->win));
	FAIL(MPI_ERR_ASSERT, MPI_Win_fence(1, w->win));
	FAIL(MPI_ERR_RANK, MPI_Win_lock(MPI_LOCK_SHARED, size, 0, w->win));

	MPI_Win_lock(MPI_LOCK_SHARED, next, 0, w->win);
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, next, 0, w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_lock_all(0, w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_fence(0, w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_start(nobody, 0, w->win));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_free(&w->win));
	if (size > 1)
		FAIL(MPI_ERR_RMA_SYNC, MPI_Put(data, 1, MPI_INT, rank, AT(w, rank, 0), 1, MPI_INT, w->win));
	MPI_Win_unlock(next, w->win);

	MPI_Win_post(nobody, 0, w->win);
	MPI_Win_start(nobody, 0, w->win);
	FAIL(MPI_ERR_RMA_SYNC, PUT(next, 0, 1));
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_post(nobody, 0, w->win));
	MPI_Win_complete(w->win);
	MPI_Win_wait(w->win);

	MPI_Win_fence(0, w->win);
	PUT(next, 0, 1);
	FAIL(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, next, 0, w->win));
	MPI_Win_fence(MPI_MODE_NOSUCCEED, w->win);
	FAIL(MPI_ERR_RMA_SYNC, PUT(next, 0, 1));
}

static void arguments(struct window *w)
{
	MPI_Aint at = AT(w, next, 0);
	MPI_Datatype backwards;
	MPI_Request r = MPI_REQUEST_NULL;
	float real;

	handle_errors(w->win);
	memset(data, -1, sizeof data);
	MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
	MPI_Type_commit(&backwards);
	MPI_Win_lock_all(0, w->win);
	/* Only its target may know what a dynamic window has attached. */
#define OUTSIDE(...) FAIL(MPI_ERR_RMA_RANGE, __VA_ARGS__, MPI_Win_flush(next, w->win))
	OUTSIDE(PUT(next, INTS, 1));
	OUTSIDE(PUT(next, INTS - 1, 2));
	OUTSIDE(PUT(next, INTS - 100, INTS));
	OUTSIDE(MPI_Put(data, 2, MPI_INT, next, at, 1, backwards, w->win));
	OUTSIDE(MPI_Put(data, 1, MPI_INT, next, ~0ul >> 1, 1, MPI_INT, w->win));
	OUTSIDE(MPI_Get(data, INTS, MPI_INT, next, AT(w, next, INTS - 100), INTS, MPI_INT, w->win));
	OUTSIDE(MPI_Fetch_and_op(data, data + 1, MPI_INT, next, AT(w, next, INTS) - 1, MPI_SUM, w->win));
	FAIL(MPI_ERR_RMA_RANGE, MPI_Rget(data, 1, MPI_INT, next, AT(w, next, INTS), 1, MPI_INT, w->win, &r), MPI_Wait(&r, MPI_STATUS_IGNORE));
	FAIL(MPI_ERR_RANK, PUT(size, 0, 1));
	FAIL(MPI_ERR_COUNT, PUT(next, 0, -1));
	FAIL(MPI_ERR_TRUNCATE, MPI_Put(data, 2, MPI_INT, next, at, 1, MPI_INT, w->win));
	FAIL(MPI_ERR_TRUNCATE, MPI_Get(data, 1, MPI_INT, next, at, 2, MPI_INT, w->win));
	FAIL(MPI_ERR_TYPE, MPI_Accumulate(data, 1, MPI_FLOAT, next, at, 1, MPI_INT, MPI_SUM, w->win));
	FAIL(MPI_ERR_TYPE, MPI_Compare_and_swap(data, data + 1, &real, MPI_FLOAT, next, at, w->win));
	FAIL(MPI_ERR_OP, MPI_Accumulate(data, 1, MPI_FLOAT, next, at, 1, MPI_FLOAT, MPI_BAND, w->win));
	FAIL(MPI_ERR_OP, MPI_Accumulate(data, 1, MPI_INT, next, at, 1, MPI_INT, MPI_NO_OP, w->win));
	if (w->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
		FAIL(MPI_ERR_RMA_ATTACH, MPI_Win_attach(w->win, w->own + 1, 1));
		FAIL(MPI_ERR_BASE, MPI_Win_detach(w->win, w->own + 1));
		EQUAL(MPI_Get(&real, 1, MPI_INT, next, at, 1, MPI_INT, w->win) + MPI_Win_flush(next, w->win), MPI_SUCCESS);
		MPI_Barrier(WORLD);
		MPI_Win_detach(w->win, w->own);
		MPI_Barrier(WORLD);
		OUTSIDE(PUT(next, 0, 1));
	} else {
		FAIL(MPI_ERR_DISP, PUT(next, -1, 1));
		FAIL(MPI_ERR_RMA_FLAVOR, MPI_Win_attach(w->win, data, 1));
	}
	EQUAL(MPI_Win_unlock_all(w->win), MPI_SUCCESS);
	MPI_Type_free(&backwards);
	MPI_Barrier(WORLD);
	if (w->flavor == MPI_WIN_FLAVOR_CREATE || w->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		EQUAL(w->own[INTS], 0);
	for (int i = 0; i < INTS; i++)
		CHECK(w->own[i] == 0 && data[i] == -1);
}

static void properties(struct window *w)
{
	static int value = 7;
	int dynamic = w->flavor == MPI_WIN_FLAVOR_DYNAMIC, key, found, *number;
	char text[MPI_MAX_OBJECT_NAME];
	MPI_Aint *bytes;
	MPI_Info info;
	MPI_Group group;
	MPI_Errhandler first;

	MPI_Win_get_attr(w->win, MPI_WIN_BASE, &number, &found);
	CHECK(found && number == (dynamic ? MPI_BOTTOM : w->own));
	MPI_Win_get_attr(w->win, MPI_WIN_SIZE, &bytes, &found);
	EQUAL(*bytes, dynamic ? 0 : 8);
	MPI_Win_get_attr(w->win, MPI_WIN_CREATE_FLAVOR, &number, &found);
	EQUAL(*number, w->flavor);
	MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, deleter, &key, NULL);
	MPI_Win_set_attr(w->win, key, &value);
	MPI_Win_delete_attr(w->win, key);
	MPI_Win_get_attr(w->win, key, &number, &found);
	CHECK(deleted == 7 && !found);
	MPI_Win_set_attr(w->win, key, &value);
	MPI_Win_free_keyval(&key);
	deleted = 0;

	MPI_Win_get_group(w->win, &group);
	MPI_Group_rank(group, &found);
	EQUAL(found, rank);
	MPI_Group_free(&group);
	MPI_Win_get_errhandler(w->win, &first);
	CHECK(first == MPI_ERRORS_ARE_FATAL);
	handle_errors(w->win);
	FAIL(MPI_ERR_OTHER, MPI_Win_call_errhandler(w->win, MPI_ERR_OTHER));

	MPI_Win_set_name(w->win, "halo");
	MPI_Win_get_name(w->win, text, &found);
	CHECK(strcmp(text, "halo") == 0);
	MPI_Info_create(&info);
	MPI_Info_set(info, "accumulate_ordering", "raw");
	MPI_Win_set_info(w->win, info);
	MPI_Info_free(&info);
	MPI_Win_get_info(w->win, &info);
	MPI_Info_get(info, "accumulate_ordering", sizeof text - 1, text, &found);
	CHECK(found && strcmp(text, "raw") == 0);
	MPI_Info_free(&info);
}

int main(void)
{
	MPI_Win win;
	void *base;
	int class;

	start();
	on_every_kind(epochs, 1);
	on_every_kind(arguments, INTS);
	on_every_kind(properties, 2);
	EQUAL(deleted, 7);

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Error_class(MPI_Win_allocate(rank == size - 1 ? 1l << 48 : 8, 1, MPI_INFO_NULL, WORLD, &base, &win), &class);
	EQUAL(class, MPI_ERR_NO_MEM);
	MPI_Error_class(MPI_Win_create(data, -1, 1, MPI_INFO_NULL, WORLD, &win), &class);
	EQUAL(class, MPI_ERR_SIZE);
	return finish();
}
