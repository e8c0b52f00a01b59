/* What MPI_File_close syncs, and what it reports. The argument is what the hint sync_on_close should default to.
   A seccomp filter makes fsync fail, so a close returns an error if, and only if, it has synced. */
#include <stddef.h>

#include "files.h"
#include "deny.h"

enum { N = 20000 }; /* enough for a non-blocking write to use a worker */
enum { AT, INDIVIDUAL, SHARED, ORDERED, ALL, TWO_PHASE, SPLIT, IMMEDIATE_AT, IMMEDIATE_ALL, EXTERNAL, ATOMIC, SET_SIZE, PREALLOCATE, ROUTES };

static MPI_File open_with(const char *name, int mode, const char *hint)
{
	MPI_Info info;
	MPI_File f;

	MPI_Info_create(&info);
	if (hint)
		MPI_Info_set(info, "sync_on_close", hint);
	EQUAL(MPI_File_open(WORLD, name, mode, info, &f), 0);
	MPI_Info_free(&info);
	return f;
}

/* Only the last rank has data, but for a two-phase write. */
static MPI_File changed(MPI_File f, int route)
{
	static int data[N];
	int n = rank == size - 1 ? N : 0;
	MPI_Request r = MPI_REQUEST_NULL;

	MPI_File_set_errhandler(f, MPI_ERRORS_ARE_FATAL);
	switch (route) {
	case AT: MPI_File_write_at(f, 0, data, n, MPI_INT, IGNORE); break;
	case INDIVIDUAL: MPI_File_write(f, data, n, MPI_INT, IGNORE); break;
	case SHARED: MPI_File_write_shared(f, data, n, MPI_INT, IGNORE); break;
	case ORDERED: MPI_File_write_ordered(f, data, n, MPI_INT, IGNORE); break;
	case ALL: MPI_File_write_all(f, data, n, MPI_INT, IGNORE); break;
	case TWO_PHASE: take_turns(f, 1), MPI_File_write_all(f, data, N, MPI_INT, IGNORE); break;
	case SPLIT: MPI_File_write_all_begin(f, data, n, MPI_INT), MPI_File_write_all_end(f, data, IGNORE); break;
	case IMMEDIATE_AT: MPI_File_iwrite_at(f, 0, data, n, MPI_INT, &r); break;
	case IMMEDIATE_ALL: MPI_File_iwrite_all(f, data, n, MPI_INT, &r); break;
	case EXTERNAL: MPI_File_set_view(f, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL), MPI_File_write(f, data, n, MPI_INT, IGNORE); break;
	case ATOMIC: MPI_File_set_atomicity(f, 1), MPI_File_write(f, data, n, MPI_INT, IGNORE); break;
	case SET_SIZE: MPI_File_set_size(f, 5); break;
	case PREALLOCATE: MPI_File_preallocate(f, 1 << 20); break;
	}
	MPI_Wait(&r, IGNORE);
	MPI_File_set_errhandler(f, MPI_ERRORS_RETURN);
	return f;
}

static int close_syncs(MPI_File f) { return MPI_File_close(&f) != MPI_SUCCESS; }

int main(int argc, char **argv)
{
	int on = strcmp(argv[1], "true") == 0, found, length = 6;
	char value[6];
	MPI_Info info;

	deny(SYS_fsync); /* before MPI starts any thread */
	start();
	enter_folder();
	EQUAL(close_syncs(open_with("data", MPI_MODE_CREATE | MPI_MODE_WRONLY, NULL)), on);
	EACH(route, ROUTES) {
		EQUAL(close_syncs(changed(open_with("data", MPI_MODE_RDWR, NULL), route)), on);
		EQUAL(close_syncs(changed(open_with("data", MPI_MODE_RDWR, "true"), route)), 1);
		EQUAL(close_syncs(changed(open_with("data", MPI_MODE_RDWR, "false"), route)), 0);
		EQUAL(close_syncs(changed(open_with("scratch", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, "true"), route)), 0);
	}
	EQUAL(close_syncs(open_with("data", MPI_MODE_RDONLY, "true")), 0);
	EQUAL(close_syncs(open_with("data", MPI_MODE_CREATE | MPI_MODE_RDWR, "true")), 0);

	MPI_File f = changed(open_with("data", MPI_MODE_RDWR, NULL), AT);
	MPI_File_get_info(f, &info);
	MPI_Info_get_string(info, "sync_on_close", &length, value, &found);
	CHECK(found && strcmp(value, argv[1]) == 0);
	MPI_Info_set(info, "sync_on_close", on ? "false" : "true");
	MPI_File_set_info(f, info);
	EQUAL(close_syncs(f), !on);
	CHECK(rank > 0 || unlink("data") == 0);
	return leave_folder();
}
