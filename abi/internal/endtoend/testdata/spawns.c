/* Spawned jobs. The first argument names a test, in which the program is both the parents and the children. */
#include "check.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>

static char *self, *test_name, **args;
static MPI_Comm parent;

static MPI_Comm spawn(MPI_Comm from, int count, char *argument)
{
	MPI_Comm children;
	MPI_Comm_spawn(self, (char *[]){test_name, argument, NULL}, count, MPI_INFO_NULL, 0, from, &children, MPI_ERRCODES_IGNORE);
	return children;
}

static int size_of(MPI_Comm comm)
{
	int n;
	MPI_Comm_size(comm, &n);
	return n;
}

static int rank_in(MPI_Comm comm)
{
	int r;
	MPI_Comm_rank(comm, &r);
	return r;
}

static int attribute(int key)
{
	int *value, found;
	MPI_Comm_get_attr(WORLD, key, &value, &found);
	return found ? *value : -1;
}

/* Enough collectives to be tuned, and a long message round the ring. */
static void exercise(MPI_Comm comm)
{
	enum { LONG = 100000 };
	int n = size_of(comm), r = rank_in(comm), *out = malloc(LONG * sizeof *out), *in = malloc(LONG * sizeof *in);
	for (int i = 0, sum, word; i < 50; i++) {
		MPI_Allreduce(&(int){r + i}, &sum, 1, MPI_INT, MPI_SUM, comm);
		EQUAL(sum, n * (n - 1) / 2 + n * i);
		word = r == i % n ? i : -1;
		MPI_Bcast(&word, 1, MPI_INT, i % n, comm);
		EQUAL(word, i);
	}
	for (int i = 0; i < LONG; i++)
		out[i] = r ^ i;
	MPI_Sendrecv(out, LONG, MPI_INT, (r + 1) % n, 0, in, LONG, MPI_INT, (r + n - 1) % n, 0, comm, MPI_STATUS_IGNORE);
	for (int i = 0; i < LONG; i++)
		EQUAL(in[i], (r + n - 1) % n ^ i);
	free(out);
	free(in);
}

static void exercise_and_free(MPI_Comm comm)
{
	exercise(comm);
	MPI_Comm_free(&comm);
}

static MPI_Comm merged(MPI_Comm inter, int high)
{
	MPI_Comm all;
	MPI_Intercomm_merge(inter, high, &all);
	MPI_Comm_disconnect(&inter);
	return all;
}

/* Every way to make a communicator from one that mixes worlds. */
static void derive(MPI_Comm all)
{
	int n = size_of(all), r = rank_in(all), same;
	MPI_Comm half, made, duplicates[2];
	MPI_Group whole, own, other, world;

	/* Each world makes its first contexts alike, and these two must not be confused. */
	MPI_Comm_split(all, 0, r, &duplicates[0]);
	MPI_Comm_split(all, 0, -r, &duplicates[1]);
	MPI_Request sends[2];
	int words[2] = {0, 1}, got;
	MPI_Isend(&words[0], 1, MPI_INT, (r + 1) % n, 0, duplicates[0], &sends[0]);
	MPI_Isend(&words[1], 1, MPI_INT, n - 1 - (r + 1) % n, 0, duplicates[1], &sends[1]);
	for (int i = 1; i >= 0; i--) {
		MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, duplicates[i], MPI_STATUS_IGNORE);
		EQUAL(got, i);
	}
	MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
	exercise_and_free(duplicates[0]);
	exercise_and_free(duplicates[1]);

	MPI_Comm_split(all, r % 2, r, &half);
	MPI_Intercomm_create(half, 0, all, 1 - r % 2, 7, &made);
	exercise_and_free(merged(made, 0));

	MPI_Comm_group(all, &whole);
	MPI_Comm_group(half, &own);
	MPI_Group_difference(whole, own, &other);
	MPI_Comm_create_group(all, own, 3, &made);
	MPI_Comm_compare(made, half, &same);
	EQUAL(same, MPI_CONGRUENT);
	exercise_and_free(made);
	MPI_Intercomm_create_from_groups(own, 0, other, 0, "halves", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
	exercise_and_free(merged(made, r % 2));

	MPI_Comm_group(WORLD, &world);
	MPI_Group_translate_ranks(whole, 1, &r, world, &got);
	EQUAL(got, rank);
	MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made);
	CHECK(size_of(made) <= size);
	exercise_and_free(made);
	MPI_Comm_free(&half);
}

/* A window, a file and a partitioned transfer across the worlds. */
static void share(MPI_Comm all)
{
	int n = size_of(all), r = rank_in(all), after = (r + 1) % n, before = (r + n - 1) % n, *cell, got;
	char name[64];
	MPI_Win win;
	MPI_File file;
	MPI_Request pair[2];

	MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, all, &cell, &win);
	*cell = 0;
	MPI_Barrier(all);
	MPI_Win_lock_all(0, win);
	for (int to = 0; to < n; to++)
		MPI_Fetch_and_op(&r, &got, MPI_INT, to, 0, MPI_SUM, win), MPI_Win_flush(to, win);
	MPI_Win_unlock_all(win);
	MPI_Barrier(all);
	MPI_Win_fence(0, win);
	MPI_Get(&got, 1, MPI_INT, after, 0, 1, MPI_INT, win);
	MPI_Win_fence(0, win);
	EQUAL(got, n * (n - 1) / 2);
	MPI_Win_free(&win);

	sprintf(name, "/tmp/tutti-spawns-%d", getpid());
	MPI_Bcast(name, sizeof name, MPI_CHAR, 0, all);
	EQUAL(MPI_File_open(all, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file), MPI_SUCCESS);
	MPI_File_write_ordered(file, &r, 1, MPI_INT, MPI_STATUS_IGNORE);
	MPI_Barrier(all);
	MPI_File_read_at_all(file, after * sizeof got, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
	EQUAL(got, after);
	MPI_File_close(&file);

	MPI_Psend_init(&r, 1, 1, MPI_INT, after, 0, all, MPI_INFO_NULL, &pair[0]);
	MPI_Precv_init(&got, 1, 1, MPI_INT, before, 0, all, MPI_INFO_NULL, &pair[1]);
	MPI_Startall(2, pair);
	MPI_Pready(0, pair[0]);
	MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
	EQUAL(got, before);
	MPI_Request_free(&pair[0]);
	MPI_Request_free(&pair[1]);
}

/* The world spawns two programs, and then all together spawn a third. */
static void generations(void)
{
	MPI_Comm inter = parent;
	char text[MPI_MAX_OBJECT_NAME];
	int length, sum;

	if (parent == MPI_COMM_NULL) {
		MPI_Info infos[2] = {MPI_INFO_NULL};
		int codes[3] = {-1, -1, -1};
		MPI_Info_create(&infos[1]);
		MPI_Info_set(infos[1], "wdir", "/");
		MPI_Info_set(infos[1], "env", "COLOUR=deep blue\nSHAPE=");
		setenv("SET_LATE", "yes", 1);
		char **argvs[] = {(char *[]){test_name, "first", NULL}, (char *[]){test_name, "second", ":", "", "-n", NULL}};
		if (rank == size - 1)
			MPI_Comm_spawn_multiple(2, (char *[]){self, self}, argvs, (int[]){1, 2}, infos, size - 1, WORLD, &inter, codes);
		else
			MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, size - 1, WORLD, &inter, codes);
		INTS(codes, MPI_SUCCESS, MPI_SUCCESS, MPI_SUCCESS);
		MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, inter);
		EQUAL(sum, 0 + 1 + 2);
	} else if (strcmp(args[0], "last") != 0) {
		MPI_Comm_get_name(parent, text, &length);
		CHECK(strcmp(text, "MPI_COMM_PARENT") == 0 && getenv("SET_LATE") && size == 3);
		EQUAL(attribute(MPI_APPNUM), rank > 0);
		CHECK(strcmp(args[0], rank > 0 ? "second" : "first") == 0);
		if (rank > 0) {
			CHECK(strcmp(args[1], ":") == 0 && !*args[2] && strcmp(args[3], "-n") == 0 && !args[4]);
			CHECK(strcmp(getcwd(text, sizeof text), "/") == 0 && strcmp(getenv("COLOUR"), "deep blue") == 0);
		}
		MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, inter);
	}
	MPI_Comm all = merged(inter, parent != MPI_COMM_NULL);
	if (parent == MPI_COMM_NULL)
		EQUAL(rank_in(all), rank);
	if (parent == MPI_COMM_NULL || strcmp(args[0], "last") != 0) {
		MPI_Comm first = all;
		exercise(first);
		all = merged(spawn(first, 1, "last"), 0);
		MPI_Comm_free(&first);
	}
	MPI_Comm_get_parent(&inter);
	CHECK(inter == MPI_COMM_NULL);
	derive(all);
	share(all);
	MPI_Comm_disconnect(&all);
}

/* Only rank 0 is connected to the children. The other ranks connect to them through it. */
static void connect_through_root(void)
{
	MPI_Comm bridge = parent, inter;
	if (parent == MPI_COMM_NULL && rank == 0)
		bridge = spawn(MPI_COMM_SELF, 2, NULL);
	MPI_Intercomm_create(WORLD, 0, bridge, 0, 5, &inter);
	exercise_and_free(merged(inter, 0));
}

static void refused(const char *command, char **argv, int count, const char *key, const char *value, int class, const char *words)
{
	MPI_Comm children;
	MPI_Info info;
	char text[MPI_MAX_ERROR_STRING];
	int codes[2] = {0, 0}, got, length;

	MPI_Info_create(&info);
	MPI_Info_set(info, key, value);
	int code = MPI_Comm_spawn(command, argv, count, info, 0, WORLD, &children, codes);
	MPI_Error_string(code, text, &length);
	MPI_Error_class(code, &got);
	if (!strstr(text, words))
		fprintf(stderr, "%s\n", text);
	CHECK(got == class && strstr(text, words) && children == MPI_COMM_NULL);
	for (int i = 0; i < count; i++)
		EQUAL(codes[i], class);
}

/* Every rank hears of the failure, and the job goes on. */
static void failures(void)
{
	MPI_Comm inter = parent;
	if (parent == MPI_COMM_NULL) {
		MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
		refused("./absent", NULL, 2, "unknown", "key", MPI_ERR_SPAWN, "cannot run ./absent");
		refused("true", NULL, 2, "unknown", "key", MPI_ERR_SPAWN, "without calling MPI_Init");
		refused("sh", (char *[]){"-c", "exit 3", NULL}, 1, "unknown", "key", MPI_ERR_SPAWN, "exited with status 3");
		refused(self, NULL, 1, "wdir", "/absent", MPI_ERR_SPAWN, "/absent");
		refused(self, NULL, 1, "host", "-oops", MPI_ERR_SPAWN, "is not a host name");
		refused(self, NULL, 1, "env", "BARE", MPI_ERR_SPAWN, "want NAME=VALUE");
		refused(self, NULL, -1, "unknown", "key", MPI_ERR_ARG, "maxprocs is -1");

		MPI_Info info;
		char *folder = strdup(self), *name = strrchr(folder, '/');
		*name++ = '\0';
		MPI_Info_create(&info);
		MPI_Info_set(info, "path", folder);
		EQUAL(MPI_Comm_spawn(name, (char *[]){test_name, NULL}, 1, info, 0, WORLD, &inter, MPI_ERRCODES_IGNORE), MPI_SUCCESS);
	}
	exercise_and_free(merged(inter, 0));
}

static int open_files(void)
{
	int n = 0;
	DIR *folder = opendir("/proc/self/fd");
	while (readdir(folder))
		n++;
	closedir(folder);
	return n;
}

/* One worker after another. A group that outlives the first must never come to mean a later one. */
static void pool(void)
{
	MPI_Group first, later;
	int files = 0, same, word;

	if (parent != MPI_COMM_NULL) {
		MPI_Send(&(int){atoi(args[0])}, 1, MPI_INT, 0, 0, parent);
		MPI_Comm_disconnect(&parent);
		MPI_Finalize();
		exit(0);
	}
	for (int i = 0, rounds = atoi(args[0]); i < rounds; i++) {
		char number[16];
		sprintf(number, "%d", i);
		MPI_Comm worker = spawn(MPI_COMM_SELF, 1, number);
		MPI_Recv(&word, 1, MPI_INT, 0, 0, worker, MPI_STATUS_IGNORE);
		EQUAL(word, i);
		MPI_Comm_remote_group(worker, i ? &later : &first);
		if (i > 0) {
			MPI_Group_compare(first, later, &same);
			EQUAL(same, MPI_UNEQUAL);
			MPI_Group_free(&later);
		}
		MPI_Comm_disconnect(&worker);
		if (i == 0)
			files = open_files();
		if (i % 500 == 499)
			fprintf(stderr, "%d workers: %ld KiB, %d files\n", i + 1, status_kib("VmRSS"), open_files());
	}
	/* The last workers may not have exited yet. */
	for (int tries = 0; open_files() > files; usleep(10000))
		CHECK(++tries < 2000);
}

static volatile sig_atomic_t signalled;
static void record_signal(int number) { signalled = number; }

/* The ways in which a child or its parent can end after the spawn. */
static void ending(void)
{
	int child = parent != MPI_COMM_NULL, word = 0;
	signal(SIGUSR1, record_signal);
	MPI_Comm inter = child ? parent : spawn(WORLD, 2, args[0]);
	MPI_Barrier(inter);
	if (strcmp(args[0], "outlives") == 0) {
		pid_t elder = getpid();
		MPI_Bcast(&elder, 1, MPI_INT, child ? 0 : MPI_ROOT, inter);
		MPI_Comm_disconnect(&inter);
		MPI_Finalize();
		while (child && getenv("AFTER_PARENT") && kill(elder, 0) == 0)
			usleep(10000);
		usleep(child * 1300000); /* longer than stray processes are given */
		printf("%s %d is done\n", child ? "child" : "parent", rank);
		exit(child && rank == 1 ? 6 : 0);
	} else if (strcmp(args[0], "signal") == 0) {
		MPI_Barrier(inter);
		if (!child)
			fprintf(stderr, "ready\n");
		while (!signalled)
			usleep(10000);
		return;
	} else if (strcmp(args[0], "slow") == 0) {
		if (child && rank == 0) {
			sleep(4);
			MPI_Send(&word, 1, MPI_INT, 0, 0, inter);
		} else if (!child) {
			MPI_Recv(&word, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
			struct rusage used;
			getrusage(RUSAGE_SELF, &used);
			EQUAL(used.ru_utime.tv_sec + used.ru_stime.tv_sec, 0);
		}
		MPI_Comm_disconnect(&inter);
		return;
	} else if (strcmp(args[0], "finalizes") == 0 && child) {
		return;
	} else if (strcmp(args[0], "aborts") == 0 && child && rank == 1) {
		MPI_Abort(WORLD, 7);
	} else if (strcmp(args[0], child ? "killed" : "orphaned") == 0 && rank == size - 1) {
		raise(SIGKILL);
	}
	MPI_Recv(&word, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
	CHECK(!"a message came");
}

/* Says where the children are. Further arguments are a count and a host. */
static void places(void)
{
	MPI_Comm inter = parent;
	char host[MPI_MAX_PROCESSOR_NAME];
	int length;

	if (parent == MPI_COMM_NULL) {
		MPI_Info info;
		MPI_Info_create(&info);
		if (args[1])
			MPI_Info_set(info, "host", args[1]);
		MPI_Comm_spawn(self, (char *[]){test_name, NULL}, atoi(args[0]), info, size - 1, WORLD, &inter, MPI_ERRCODES_IGNORE);
	} else {
		MPI_Get_processor_name(host, &length);
		printf("rank %d ran on %s in a universe of %d\n", rank, host, attribute(MPI_UNIVERSE_SIZE));
	}
	exercise_and_free(merged(inter, 0));
}

/* A name that a child publishes is known to all. */
static void names(void)
{
	char port[MPI_MAX_PORT_NAME];
	MPI_Comm inter = parent != MPI_COMM_NULL ? parent : spawn(WORLD, 1, NULL), again;
	if (parent != MPI_COMM_NULL) {
		MPI_Open_port(MPI_INFO_NULL, port);
		MPI_Publish_name("a service = with spaces", MPI_INFO_NULL, port);
	}
	MPI_Comm_disconnect(&inter);
	if (parent != MPI_COMM_NULL) {
		MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &again);
		MPI_Unpublish_name("a service = with spaces", MPI_INFO_NULL, port);
	} else {
		MPI_Lookup_name("a service = with spaces", MPI_INFO_NULL, port);
		MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &again);
	}
	exercise_and_free(merged(again, 0));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} tests[] = {{"generations", generations}, {"connect_through_root", connect_through_root}, {"failures", failures}, {"pool", pool},
		      {"ending", ending}, {"places", places}, {"names", names}};

	CHECK(argc > 1);
	self = argv[0], test_name = argv[1], args = argv + 2;
	start();
	MPI_Comm_get_parent(&parent);
	int child = parent != MPI_COMM_NULL, i = 0;
	while (strcmp(tests[i].name, test_name) != 0)
		i++;
	tests[i].run();
	if (!child)
		return finish();
	MPI_Finalize();
	return 0;
}
