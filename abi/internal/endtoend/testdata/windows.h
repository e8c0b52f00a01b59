/* Shared by the tests of windows, which run each case on every kind. */
#include "check.h"

struct window {
	MPI_Win win;
	int flavor, *own;
	MPI_Aint starts[MAX_RANKS]; /* displacements are in bytes, from these */
};

#define AT(w, target, index) ((w)->starts[target] + (MPI_Aint)sizeof(int) * (index))

/* Returns a window of so many zero ints a rank. Its handle is null for a shared one that would span hosts. */
static struct window open_window(int flavor, long ints)
{
	struct window w = {MPI_WIN_NULL, flavor};
	MPI_Aint bytes = ints * sizeof(int), start = 0;
	MPI_Comm node;
	int near;

	if (flavor == MPI_WIN_FLAVOR_SHARED) {
		MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
		MPI_Comm_size(node, &near);
		MPI_Comm_free(&node);
		if (near < size)
			return w;
		MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, WORLD, &w.own, &w.win);
	} else if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
		MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &w.own, &w.win);
	} else if (flavor == MPI_WIN_FLAVOR_CREATE) {
		w.own = calloc(ints + 1, sizeof(int));
		MPI_Win_create(w.own, bytes, 1, MPI_INFO_NULL, WORLD, &w.win);
	} else {
		w.own = calloc(ints + 1, sizeof(int));
		MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &w.win);
		MPI_Win_attach(w.win, w.own, bytes);
		MPI_Get_address(w.own, &start);
	}
	MPI_Allgather(&start, 1, MPI_AINT, w.starts, 1, MPI_AINT, WORLD);
	return w;
}

static void on_every_kind(void (*test)(struct window *), long ints)
{
	int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED};

	for (int i = 0; i < 4; i++) {
		struct window w = open_window(flavors[i], ints);
		if (w.win == MPI_WIN_NULL)
			continue;
		test(&w);
		MPI_Win_free(&w.win);
		if (flavors[i] == MPI_WIN_FLAVOR_CREATE || flavors[i] == MPI_WIN_FLAVOR_DYNAMIC)
			free(w.own);
	}
}

static inline MPI_Group group_of(int member)
{
	MPI_Group all, one;
	MPI_Comm_group(WORLD, &all);
	MPI_Group_incl(all, 1, &member, &one);
	MPI_Group_free(&all);
	return one;
}
