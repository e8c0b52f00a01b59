/* What goes wrong with a file has the standard's class, on every rank of a collective.
 * With the argument "full", TMPDIR has room for less than 2 MiB. */
#include "files.h"
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/resource.h>

enum { N = 1 << 19, NEW = MPI_MODE_CREATE | MPI_MODE_WRONLY };

static int data[N], calls, last_class;
static MPI_File last_file;

static void record(MPI_File *f, int *code, ...) { calls++, last_file = *f, last_class = class_of(*code); }

static int try_open(const char *name, int mode)
{
	MPI_File f = (MPI_File)-1;
	int code = MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &f);
	CHECK(code ? f == MPI_FILE_NULL : MPI_File_close(&f) == 0);
	return code;
}

static void opening(void)
{
	CLASS(try_open("absent", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
	CLASS(try_open(rank == size - 1 && rank > 0 ? "absent" : "made", NEW), size > 1 ? MPI_ERR_NO_SUCH_FILE : 0);
	CLASS(try_open("made", NEW | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
	CLASS(try_open("made/below", NEW), MPI_ERR_BAD_FILE);
	CLASS(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
	CLASS(try_open("made", MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
	CLASS(try_open("made", rank ? NEW : 0), MPI_ERR_AMODE);
	CLASS(try_open("made", rank ? NEW : MPI_MODE_RDWR), size > 1 ? MPI_ERR_NOT_SAME : 0);
	CHECK(rank > 0 || chmod("made", 0) == 0);
	int user = setfsuid(65534); /* for root, who could open it all the same */
	CLASS(try_open("made", MPI_MODE_RDONLY), MPI_ERR_ACCESS);
	setfsuid(user);
	CLASS(MPI_File_delete("absent", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
	CHECK(rank > 0 || unlink("made") == 0);
}

static void misuse(void)
{
	MPI_File f = open_scratch(MPI_INFO_NULL), stale = f, other;
	MPI_Datatype backwards;
	MPI_Request request;

	MPI_File_set_errhandler(f, MPI_ERRORS_RETURN);
	CLASS(MPI_File_write_all(f, data, rank - 1, MPI_INT, IGNORE), MPI_ERR_COUNT);
	CLASS(MPI_File_write_ordered(f, data, rank - 1, MPI_INT, IGNORE), MPI_ERR_COUNT);
	CLASS(MPI_File_read_at_all(f, rank - 1, data, 1, MPI_INT, IGNORE), MPI_ERR_ARG);
	CLASS(MPI_File_write_at(f, 0x7fffffffffffffff, data, 1, MPI_INT, IGNORE), MPI_ERR_ARG);
	CLASS(MPI_File_iwrite(f, NULL, 1, MPI_INT, &request), MPI_ERR_BUFFER);
	CLASS(MPI_File_seek(f, -1, MPI_SEEK_SET), MPI_ERR_ARG);
	CLASS(MPI_File_seek_shared(f, 0, 0), MPI_ERR_ARG);
	CLASS(MPI_File_set_size(f, rank), size > 1 ? MPI_ERR_NOT_SAME : 0);
	CLASS(MPI_File_read_all_end(f, data, IGNORE), MPI_ERR_IO);
	MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
	MPI_Type_commit(&backwards);
	CLASS(MPI_File_set_view(f, 8, MPI_INT, rank ? MPI_INT : backwards, "native", MPI_INFO_NULL), MPI_ERR_IO);
	take_turns(f, 1);
	CLASS(MPI_File_write(f, data, 3, MPI_BYTE, IGNORE), MPI_ERR_TYPE);
	MPI_File_open(WORLD, "scratch", MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL, MPI_INFO_NULL, &other);
	CLASS(MPI_File_write_shared(other, data, 1, MPI_INT, IGNORE), MPI_ERR_READ_ONLY);
	CLASS(MPI_File_read(other, data, 1, MPI_INT, IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
	MPI_File_close(&other);
	MPI_File_close(&f);
	CLASS(MPI_File_sync(stale), MPI_ERR_FILE);
	CLASS(MPI_File_sync(f), MPI_ERR_FILE);
}

static void handlers(void)
{
	MPI_Errhandler own, got;
	MPI_Request request;
	MPI_File f;

	MPI_File_get_errhandler(MPI_FILE_NULL, &got), EQUAL(got, MPI_ERRORS_RETURN);
	MPI_File_create_errhandler(record, &own);
	MPI_File_set_errhandler(MPI_FILE_NULL, own);
	CLASS(try_open("absent", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
	CHECK(calls == 1 && last_file == MPI_FILE_NULL);
	MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &f);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
	EQUAL(MPI_File_iwrite_all(f, data, rank == size - 1, MPI_INT, &request), 0);
	CLASS(MPI_Wait(&request, IGNORE), MPI_ERR_NO_SPACE);
	CHECK(calls == 2 && last_file == f && last_class == MPI_ERR_NO_SPACE && request == MPI_REQUEST_NULL);
	MPI_Status status;
	EQUAL(MPI_File_iwrite(f, data, N, MPI_INT, &request), 0);
	CLASS(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
	CLASS(status.MPI_ERROR, MPI_ERR_NO_SPACE);
	EQUAL(MPI_File_call_errhandler(f, MPI_ERR_IO), 0);
	CHECK(calls == 4 && last_class == MPI_ERR_IO);
	MPI_File_close(&f);
}

/* The kernel takes the start of a write, and refuses the rest. */
static void short_writes(int class)
{
	MPI_File f = open_scratch(MPI_INFO_NULL);
	MPI_Status status;
	MPI_Offset bytes;

	MPI_File_set_errhandler(f, MPI_ERRORS_RETURN);
	if (rank == 0) {
		CLASS(MPI_File_write(f, data, N, MPI_INT, &status), class);
		MPI_File_get_size(f, &bytes);
		CHECK(bytes > 0 && counted(&status, MPI_BYTE) == bytes);
	}
	MPI_File_set_size(f, 0);
	take_turns(f, 1);
	CLASS(MPI_File_write_all(f, data, N, MPI_INT, IGNORE), class);
	CLASS(MPI_File_preallocate(f, 4 * N), class);
	MPI_File_set_size(f, 0);
	EQUAL(MPI_File_write_at_all(f, 0, data, 100, MPI_INT, IGNORE), 0);
	EQUAL(MPI_File_close(&f), 0);
}

int main(int argc, char **argv)
{
	start();
	enter_folder();
	if (strcmp(argv[argc - 1], "full") == 0) {
		short_writes(MPI_ERR_NO_SPACE);
		return leave_folder();
	}
	opening();
	misuse();
	handlers();
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
	short_writes(MPI_ERR_IO);
	return leave_folder();
}
