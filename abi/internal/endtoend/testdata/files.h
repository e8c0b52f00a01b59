/* Shared by the programs that test files. They work in a new folder, which must be empty again at the end. */
#include "check.h"
#include <fcntl.h>
#include <sys/stat.h>

#define IGNORE MPI_STATUS_IGNORE
#define CLASS(call, class) EQUAL(class_of(call), class)

static char folder[4096];

static inline int class_of(int code)
{
	MPI_Error_class(code, &code);
	return code;
}

static inline void enter_folder(void)
{
	snprintf(folder, sizeof folder, "%s/tutti-files-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	CHECK(rank > 0 || mkdtemp(folder));
	MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, WORLD);
	EQUAL(chdir(folder), 0);
}

static inline int leave_folder(void)
{
	MPI_Barrier(WORLD);
	CHECK(chdir("/") == 0 && (rank > 0 || rmdir(folder) == 0));
	return finish();
}

/* Opens a file that goes when it is closed, and whose errors end the job. */
static inline MPI_File open_scratch(MPI_Info info)
{
	MPI_File f;
	EQUAL(MPI_File_open(WORLD, "scratch", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, info, &f), 0);
	MPI_File_set_errhandler(f, MPI_ERRORS_ARE_FATAL);
	return f;
}

/* Has the ranks take turns in the file, with so many ints each. */
static inline int take_turns(MPI_File f, int ints)
{
	MPI_Datatype block, spaced;
	MPI_Type_contiguous(ints, MPI_INT, &block);
	MPI_Type_create_resized(block, 0, size * ints * sizeof(int), &spaced);
	MPI_Type_free(&block);
	MPI_Type_commit(&spaced);
	int code = MPI_File_set_view(f, rank * ints * sizeof(int), MPI_INT, spaced, "native", MPI_INFO_NULL);
	MPI_Type_free(&spaced);
	return code;
}

static inline int counted(MPI_Status *status, MPI_Datatype type)
{
	count_t count;
	MPI_Get_count(status, type, &count);
	return count;
}
