/* Partitioned transfers round a ring. */
#include "check.h"
#include <pthread.h>

#define IGNORE MPI_STATUS_IGNORE
enum { THREADS = 4 };

static int expected(int from, int round, int i) { return from * 1000003 + round * 7919 + i; }

struct transfer {
	MPI_Request request;
	int *data, total, parts, stride, round;
};

static struct transfer make(int total, int parts, int stride, int sends)
{
	struct transfer t = {.data = calloc(total * stride + 1, sizeof(int)), total, parts, stride};
	MPI_Datatype type;

	MPI_Type_create_resized(MPI_INT, 0, stride * sizeof(int), &type);
	MPI_Type_commit(&type);
	if (sends)
		MPI_Psend_init(t.data, parts, total / parts, type, next, 5, WORLD, MPI_INFO_NULL, &t.request);
	else
		MPI_Precv_init(t.data, parts, total / parts, type, previous, 5, WORLD, MPI_INFO_NULL, &t.request);
	MPI_Type_free(&type);
	return t;
}

static void free_window(struct transfer *t)
{
	MPI_Request_free(&t->request);
	free(t->data);
}

static void fill(struct transfer *t, int part)
{
	for (int n = t->total / t->parts, i = part * n; i < (part + 1) * n; i++)
		t->data[i * t->stride] = expected(rank, t->round, i);
}

static void inspect(struct transfer *t, int part)
{
	for (int n = t->total / t->parts, i = part * n; i < (part + 1) * n; i++)
		CHECK(t->data[i * t->stride] == expected(previous, t->round, i) && (t->stride == 1 || t->data[i * t->stride + 1] == 0));
}

static void await(struct transfer *t, int part)
{
	for (int arrived = 0; !arrived;)
		MPI_Parrived(t->request, part, &arrived);
	inspect(t, part);
}

static struct transfer out, in;

static void *work(void *first)
{
	for (int part = out.parts - 1 - (long)first; part >= 0; part -= THREADS) {
		fill(&out, part);
		MPI_Pready(part, out.request);
	}
	for (int part = (long)first; part < in.parts; part += THREADS)
		await(&in, part);
	return NULL;
}

/* The two sides divide the message differently, and the main thread waits while others mark and look. */
static void from_threads(int total, int out_parts, int in_parts, int out_stride, int in_stride)
{
	pthread_t threads[THREADS];
	MPI_Status status;
	int count;

	out = make(total, out_parts, out_stride, 1), in = make(total, in_parts, in_stride, 0);
	for (; out.round < 3; out.round++, in.round++) {
		MPI_Start(&in.request), MPI_Start(&out.request);
		for (long i = 0; i < THREADS; i++)
			pthread_create(&threads[i], NULL, work, (void *)i);
		MPI_Wait(&out.request, IGNORE);
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
		MPI_Wait(&in.request, &status);
		MPI_Get_count(&status, MPI_INT, &count);
		CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 5 && count == total);
	}
	free_window(&out), free_window(&in);
}

/* Requests match in the order in which they were made, even unused ones, and never with ordinary messages. */
static void in_order(void)
{
	struct transfer unused = make(4, 1, 1, 0), ins[2], outs[2];
	MPI_Request other;
	int flag, word;

	MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &other);
	free_window(&unused);
	MPI_Barrier(WORLD);
	unused = make(4, 1, 1, 1);
	free_window(&unused);
	for (int i = 0; i < 2; i++)
		outs[i] = make(8, 4, 1, 1), ins[i] = make(8, 2, 1, 0), outs[i].round = ins[i].round = i;
	for (int i = 1; i >= 0; i--) {
		MPI_Startall(2, (MPI_Request[]){ins[i].request, outs[i].request});
		fill(&outs[i], 0), fill(&outs[i], 2), fill(&outs[i], 3);
		MPI_Pready_list(3, (int[]){3, 0, 2}, outs[i].request);
		await(&ins[i], 1);
		MPI_Parrived(ins[i].request, 0, &flag);
		CHECK(!flag);
		MPI_Barrier(WORLD);
		fill(&outs[i], 1);
		MPI_Pready_range(1, 1, outs[i].request);
		MPI_Waitall(2, (MPI_Request[]){ins[i].request, outs[i].request}, MPI_STATUSES_IGNORE);
		inspect(&ins[i], 0);
		free_window(&ins[i]), free_window(&outs[i]);
	}
	MPI_Send(&rank, 1, MPI_INT, rank, 9, MPI_COMM_WORLD);
	MPI_Wait(&other, IGNORE);
	EQUAL(word, rank);
}

static int class(int code)
{
	MPI_Error_class(code, &code);
	return code;
}

static void mistakes(void)
{
	MPI_Request nowhere;
	int flag;

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	EQUAL(class(MPI_Psend_init(&flag, 0, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &nowhere)), MPI_ERR_ARG);
	EQUAL(class(MPI_Psend_init(&flag, 8, 1LL << 61, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &nowhere)), MPI_ERR_COUNT);
	EQUAL(class(MPI_Precv_init(&flag, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_INFO_NULL, &nowhere)), MPI_ERR_RANK);
	out = make(6000 * 3, 3, 1, 1), in = make(8000, 2, 1, 0);
	EQUAL(class(MPI_Pready(0, out.request)), MPI_ERR_REQUEST);
	CHECK(!MPI_Parrived(in.request, 1, &flag) && flag);
	MPI_Start(&in.request), MPI_Start(&out.request);
	EQUAL(class(MPI_Pready(0, in.request)), MPI_ERR_REQUEST);
	EQUAL(class(MPI_Parrived(in.request, 2, &flag)), MPI_ERR_ARG);
	EQUAL(class(MPI_Pready_range(0, 3, out.request)), MPI_ERR_ARG);
	EQUAL(class(MPI_Request_free(&out.request)), MPI_ERR_REQUEST);
	EQUAL(class(MPI_Cancel(&in.request)), MPI_ERR_REQUEST);
	fill(&out, 0), fill(&out, 1);
	EQUAL(MPI_Pready_range(0, 1, out.request), MPI_SUCCESS);
	EQUAL(class(MPI_Pready(1, out.request)), MPI_ERR_REQUEST);
	MPI_Pready(2, out.request);
	EQUAL(class(MPI_Wait(&in.request, IGNORE)), MPI_ERR_TRUNCATE);
	inspect(&in, 0), inspect(&in, 1);
	EQUAL(in.data[8000], 0);
	EQUAL(MPI_Wait(&out.request, IGNORE), MPI_SUCCESS);
	free_window(&in), free_window(&out);

	MPI_Psend_init(&flag, 1, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &nowhere);
	CHECK(!MPI_Start(&nowhere) && !MPI_Pready(0, nowhere) && !MPI_Wait(&nowhere, IGNORE) && !MPI_Request_free(&nowhere));
}

int main(void)
{
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &rank);
	learn_ranks();
	from_threads(561, 33, 17, 1, 1);
	from_threads(0, 3, 2, 1, 1);
	from_threads(1 << 18, 8, 64, 1, 1);
	from_threads(105000, 5, 7, 2, 3);
	from_threads(3000, 3000, 1, 1, 2);
	in_order();
	mistakes();
	return finish();
}
