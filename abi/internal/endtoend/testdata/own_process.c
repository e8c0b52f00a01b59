/* What a program may do with its threads and memory, as if Go were not there. The argument chooses. */
#include "check.h"
#include <pthread.h>
#include <sys/resource.h>

#ifdef LARGE_TLS
__thread char private_data[32 << 20];
#endif

static void *all_of_mpi(void *unused)
{
	start();
	MPI_Barrier(WORLD);
	finish();
	return unused;
}

static void *print_late(void *unused)
{
	usleep(300000);
	printf("ok %d\n", rank);
	return unused;
}

static void *start_another(void *unused)
{
	pthread_t thread;

	usleep(50000);
	pthread_create(&thread, NULL, print_late, NULL);
	pthread_detach(thread);
	return unused;
}

static void *one_call(void *unused)
{
	MPI_Info info;

	MPI_Info_create(&info); /* which is never a direct call */
	MPI_Info_free(&info);
	return unused;
}

/* Counts the sleeps of the process's other threads. */
static long others_sleeps(void)
{
	struct rusage all, own;

	getrusage(RUSAGE_SELF, &all);
	getrusage(RUSAGE_THREAD, &own);
	return all.ru_nvcsw - own.ru_nvcsw;
}

/* With its usual timers, Go's monitor thread sleeps about 50 times after each call. */
static void call_now_and_then(void)
{
	enum { CALLS = 20 };
	long before = others_sleeps();

	EACH(i, CALLS) {
		one_call(NULL);
		usleep(25000);
	}
	CHECK(others_sleeps() - before < 25 * CALLS);
}

static void run(void *(*function)(void *))
{
	pthread_t thread;

	EQUAL(pthread_create(&thread, NULL, function, NULL), 0);
	pthread_join(thread, NULL);
}

/* The key is younger than the Go runtime's, so this runs when that has let go of the thread. */
static void call_at_thread_exit(void *unused)
{
	run(one_call); /* takes over what Go kept for this thread */
	one_call(unused);
}

static void *call_now_and_at_exit(void *unused)
{
	pthread_key_t key;

	pthread_key_create(&key, call_at_thread_exit);
	pthread_setspecific(key, &key);
	return one_call(unused);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (strcmp(argv[1], "main-exits-first") == 0) {
		pthread_create(&thread, NULL, all_of_mpi, NULL);
		pthread_exit(NULL);
	}
	MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
	learn_ranks();
	MPI_Barrier(WORLD);
	if (strcmp(argv[1], "main-exits") == 0) {
		MPI_Finalize();
		pthread_create(&thread, NULL, start_another, NULL);
		pthread_exit(NULL);
	} else if (strcmp(argv[1], "key-destructor") == 0) {
		run(call_now_and_at_exit);
	} else if (strcmp(argv[1], "is-small") == 0) {
		CHECK(status_kib("VmSize:") < 700000);
	} else if (strcmp(argv[1], "has-five-threads") == 0) {
		CHECK(status_kib("Threads:") <= 5);
	} else if (strcmp(argv[1], "is-left-alone") == 0) {
		call_now_and_then();
	} else if (strcmp(argv[1], "allocates") == 0) {
		CHECK(malloc(600 << 20));
	} else if (strcmp(argv[1], "many-threads") == 0) {
		run(one_call);
		long before = status_kib("VmSize:");
		EACH(i, 300) run(one_call);
		CHECK(status_kib("VmSize:") - before < 200000);
	}
	return finish();
}
