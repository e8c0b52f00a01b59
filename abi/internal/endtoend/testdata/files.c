/* Every way to read and write a file. */
#include "files.h"

enum { N = 20000, BLOCK = 100, WAYS = 14 }; /* N ints are enough for a non-blocking call to use a worker */

static int data[N];

#define STARTED(call, ...) call(f, ##__VA_ARGS__, data, N, MPI_INT, &request), MPI_Wait(&request, &status)
#define SPLIT(call, ...) call##_begin(f, ##__VA_ARGS__, data, N, MPI_INT), call##_end(f, data, &status)
#define PLAIN(call, ...) call(f, ##__VA_ARGS__, data, N, MPI_INT, &status)
#define WAY(number, form, write, read, ...)                                                         \
	case number:                                                                                \
		writing ? (form(MPI_File_##write, ##__VA_ARGS__)) : (form(MPI_File_##read, ##__VA_ARGS__)); \
		break

/* Ways below 5 take an offset, the next 5 the rank's own pointer, and the others the shared one. */
static void move(MPI_File f, int way, int writing, MPI_Offset at)
{
	MPI_Request request;
	MPI_Status status;

	switch (way) {
		WAY(0, PLAIN, write_at, read_at, at);
		WAY(1, PLAIN, write_at_all, read_at_all, at);
		WAY(2, STARTED, iwrite_at, iread_at, at);
		WAY(3, STARTED, iwrite_at_all, iread_at_all, at);
		WAY(4, SPLIT, write_at_all, read_at_all, at);
		WAY(5, PLAIN, write, read);
		WAY(6, PLAIN, write_all, read_all);
		WAY(7, STARTED, iwrite, iread);
		WAY(8, STARTED, iwrite_all, iread_all);
		WAY(9, SPLIT, write_all, read_all);
		WAY(10, PLAIN, write_ordered, read_ordered);
		WAY(11, SPLIT, write_ordered, read_ordered);
		WAY(12, PLAIN, write_shared, read_shared);
		WAY(13, STARTED, iwrite_shared, iread_shared);
	}
	EQUAL(counted(&status, MPI_INT), N);
}

/* Returns where in the file the rank's ith int lies. */
static int place(int i) { return (i / BLOCK * size + rank) * BLOCK + i % BLOCK; }

static void interleaved(void)
{
	static int all[N * MAX_RANKS];
	MPI_Offset at;
	MPI_Info info;

	MPI_Info_create(&info);
	MPI_Info_set(info, "cb_buffer_size", "30000");
	MPI_File f = open_scratch(info);
	take_turns(f, BLOCK);
	for (int way = 0; way < 10; way++) {
		for (int i = 0; i < N; i++)
			data[i] = place(way * N + i);
		if (way == 5)
			MPI_File_seek(f, way * N, MPI_SEEK_SET);
		move(f, way, 1, way * N);
	}
	MPI_File_sync(f);
	MPI_File_get_position(f, &at), EQUAL(at, 10 * N);
	MPI_File_get_byte_offset(f, 303, &at), EQUAL(at, 4 * place(303));
	MPI_File_seek(f, -N, MPI_SEEK_END);
	MPI_File_seek(f, -4 * N, MPI_SEEK_CUR);
	int fd = open("scratch", O_RDONLY);
	for (int way = 0; way < 10; way++) {
		move(f, way, 0, way * N);
		for (int i = 0; i < N; i++)
			EQUAL(data[i], place(way * N + i));
		EQUAL(read(fd, all, 4 * N * size), 4 * N * size);
		for (int i = 0; i < N * size; i++)
			EQUAL(all[i], way * N * size + i);
	}
	close(fd);

	char value[20];
	int found;
	MPI_Info_set(info, "cb_nodes", rank ? "5" : "1");
	MPI_File_set_info(f, info);
	MPI_Info_free(&info);
	MPI_File_get_info(f, &info);
	MPI_Info_get(info, "cb_nodes", 19, value, &found), CHECK(found && strcmp(value, "1") == 0);
	MPI_Info_get(info, "cb_buffer_size", 19, value, &found), CHECK(found && strcmp(value, "30000") == 0);
	MPI_Info_free(&info);
	MPI_File_close(&f);
	CHECK(f == MPI_FILE_NULL);
}

static void shared(void)
{
	MPI_File f = open_scratch(MPI_INFO_NULL);
	MPI_Offset at;

	MPI_File_set_view(f, 12, MPI_INT, MPI_INT, "internal", MPI_INFO_NULL);
	for (int way = 10; way < WAYS; way++) {
		for (int i = 0; i < N; i++)
			data[i] = rank * N + i;
		move(f, way, 1, 0);
		MPI_File_seek_shared(f, -N * size, way % 2 ? MPI_SEEK_CUR : MPI_SEEK_END);
		move(f, way, 0, 0);
		int from = data[0] / N, seen = 1 << from;
		for (int i = 0; i < N; i++)
			EQUAL(data[i], (way < 12 ? rank : from) * N + i);
		MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_BOR, WORLD);
		EQUAL(seen, (1 << size) - 1);
		MPI_File_get_position_shared(f, &at), EQUAL(at, (way - 9) * N * size);
		MPI_Barrier(WORLD);
	}

	/* The others use the pointer while rank 0 makes no call. */
	struct stat file;
	MPI_File_set_size(f, 0);
	MPI_File_set_view(f, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
	for (int i = 0; i < 50 && rank > 0; i++)
		MPI_File_write_shared(f, "x", 1, MPI_CHAR, IGNORE);
	while (rank == 0 && stat("scratch", &file) == 0 && file.st_size < 50 * (size - 1))
		usleep(1000);
	MPI_File_close(&f);
}

/* Each rank starts only once the one before it has, and has finished an independent write. */
static void starts_do_not_block(void)
{
	MPI_File f = open_scratch(MPI_INFO_NULL);
	MPI_Request requests[3];
	int pair[2] = {rank, rank}, back[4], done = 0;

	take_turns(f, BLOCK);
	if (rank > 0)
		MPI_Recv(NULL, 0, MPI_INT, previous, 0, WORLD, IGNORE);
	MPI_File_iwrite_all(f, pair, 2, MPI_INT, &requests[0]);
	MPI_File_iwrite_all(f, pair, 2, MPI_INT, &requests[1]);
	MPI_File_iwrite_at(f, 4, data, N, MPI_INT, &requests[2]);
	MPI_Wait(&requests[2], IGNORE);
	if (next > 0)
		MPI_Ssend(NULL, 0, MPI_INT, next, 0, WORLD);
	while (!done)
		MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
	MPI_File_read_at_all(f, 0, back, 4, MPI_INT, IGNORE);
	INTS(back, rank, rank, rank, rank);
	MPI_File_close(&f);
}

static void atomic(void)
{
	MPI_File f = open_scratch(MPI_INFO_NULL);
	MPI_Datatype gappy;
	int on;

	MPI_Type_vector(100, 1, 2, MPI_INT, &gappy);
	MPI_Type_commit(&gappy);
	MPI_File_set_view(f, 0, MPI_INT, gappy, "native", MPI_INFO_NULL);
	MPI_File_set_atomicity(f, 1);
	MPI_File_get_atomicity(f, &on), EQUAL(on, 1);
	for (int round = 0; round < 16; round++) {
		for (int i = 0; i < 100; i++)
			data[i] = round * size + rank;
		(round % 8 ? MPI_File_write_at : MPI_File_write_at_all)(f, 0, data, 100, MPI_INT, IGNORE);
		MPI_File_read_at(f, 0, data, 100, MPI_INT, IGNORE);
		for (int i = 0; i < 100; i++)
			EQUAL(data[i], data[0]);
	}

	char name[MPI_MAX_DATAREP_STRING];
	MPI_Datatype etype;
	MPI_Offset at;
	count_t bytes;
	MPI_Type_free(&gappy);
	MPI_File_get_view(f, &at, &etype, &gappy, name);
	MPI_Type_size(gappy, &bytes);
	CHECK(at == 0 && etype == MPI_INT && bytes == 400 && strcmp(name, "native") == 0);
	MPI_Type_free(&gappy);
	MPI_File_close(&f);
}

/* Blocks longer than a window go straight to the file, and those up to one do not. Neither touches a hole. */
static void long_blocks(int ints)
{
	MPI_File f = open_scratch(MPI_INFO_NULL);
	MPI_Datatype blocks;
	int *own = malloc(8 * ints), *back = malloc(8 * ints), holes = ints > 1 << 18;
	MPI_Offset bytes, end = 4L * ints * (2 * size + holes), hole = 4L * ints * size;

	for (int i = 0; i < 2 * ints; i++)
		own[i] = i * size + rank;
	MPI_File_write_at_all(f, hole, &size, 1, MPI_INT, IGNORE);
	MPI_Type_vector(2, ints, ints * (size + holes), MPI_INT, &blocks);
	MPI_Type_commit(&blocks);
	MPI_File_set_view(f, 4L * ints * rank, MPI_INT, blocks, "native", MPI_INFO_NULL);
	MPI_File_write_at_all(f, 0, own, 2 * ints, MPI_INT, IGNORE);
	MPI_File_get_size(f, &bytes), EQUAL(bytes, end);
	MPI_File_read_at_all(f, 0, back, 2 * ints, MPI_INT, IGNORE);
	CHECK(memcmp(own, back, 8 * ints) == 0);
	MPI_File_set_view(f, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
	MPI_File_read_at(f, hole, back, 1, MPI_INT, IGNORE);
	EQUAL(back[0], holes ? size : ints * size);
	MPI_File_close(&f);
	free(own), free(back);
}

static void modes(void)
{
	MPI_Offset at;
	MPI_Group group, world;
	MPI_File f;
	int got;

	MPI_File_open(WORLD, "ufs:kept", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &f);
	MPI_File_preallocate(f, 8);
	MPI_File_preallocate(f, 4);
	MPI_File_get_size(f, &at), EQUAL(at, 8);
	CHECK(MPI_File_fromint(MPI_File_toint(f)) == f);
	MPI_File_get_group(f, &group), MPI_Comm_group(WORLD, &world);
	MPI_Group_compare(group, world, &got), EQUAL(got, MPI_IDENT);
	MPI_File_close(&f);

	int mode = MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL;
	MPI_File_open(WORLD, "kept", mode, MPI_INFO_NULL, &f);
	MPI_File_get_amode(f, &got), EQUAL(got, mode);
	MPI_File_write_shared(f, &size, 1, MPI_INT, IGNORE);
	MPI_File_set_view(f, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
	MPI_File_write_ordered(f, &rank, 1, MPI_INT, IGNORE);
	MPI_File_close(&f);

	MPI_Status status;
	MPI_File_open(WORLD, "kept", MPI_MODE_RDONLY, MPI_INFO_NULL, &f);
	MPI_File_read_all(f, data, N, MPI_INT, &status);
	EQUAL(counted(&status, MPI_INT), 2 + 2 * size);
	CHECK(data[1] == 0 && data[2 + rank] == size && data[2 + size + rank] == rank);
	MPI_File_close(&f);
	EQUAL(rank > 0 ? 0 : MPI_File_delete("kept", MPI_INFO_NULL), 0);
}

int main(void)
{
	start();
	enter_folder();
	interleaved();
	shared();
	starts_do_not_block();
	atomic();
	long_blocks(250001);
	long_blocks(300001);
	modes();
	return leave_folder();
}
