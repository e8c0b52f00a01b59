/* The odd ranks crash in the way that the first argument names, while the others wait. With a second argument they do
 * the same things correctly. */
#include "check.h"
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define OWN_FRAME static __attribute__((noipa))
enum { LONG = 1 << 20 };

static const char *way;
static int good, word, *volatile nowhere;
static char whole[LONG];
static sigjmp_buf recovery;

static int is(const char *name) { return strcmp(way, name) == 0; }

/* Returns LONG bytes, of which only the first half is mapped. */
static char *half_mapped(void)
{
	char *memory = mmap(NULL, LONG + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!good)
		munmap(memory + LONG / 2, LONG / 2);
	return memory;
}

static inline __attribute__((always_inline)) void store(volatile int *to)
{
	*to = 1; /* @store */
}

/* On one line, since the stack may end at any of its instructions. */
OWN_FRAME int descend(int depth) { volatile char local[256] = {1}; return depth == 0 ? 0 : descend(depth - 1) + local[0]; } /* @descend */

static void bad_operator(void *in, void *inout, int *count, MPI_Datatype *type)
{
	store(good ? &word : nowhere); /* @operator */
}

static void nothing(void) {}

static void own_handler(int signal)
{
	if (is("recovers-before") || is("recovers-after"))
		siglongjmp(recovery, 1);
	_exit(7);
}

OWN_FRAME void in_program(void)
{
	volatile int divisor = good;
	void (*volatile function)(void) = good ? nothing : NULL;
	MPI_Op op;

	if (is("null") || is("own-handler") || is("finalized"))
		store(good ? &word : nowhere); /* @null */
	if ((is("recovers-before") || is("recovers-after")) && !sigsetjmp(recovery, 1))
		store(nowhere);
	if (is("child") && fork() == 0)
		store(nowhere);
	wait(NULL);
	if (is("divide"))
		word = size / divisor; /* @divide */
	if (is("trap") && !good)
		__builtin_trap(); /* @trap */
	if (is("assert"))
		assert(good); /* @assert */
	if (is("jump"))
		function(); /* @jump */
	if (is("overflow"))
		word = descend(good ? 10 : -1);
	if (is("file"))
		store(mmap(NULL, 4096, PROT_WRITE, good ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fileno(tmpfile()), 0)); /* @file */
	if (is("free"))
		free(good ? malloc(1) : (char *)nowhere + 4096); /* @free */
	if (is("operator"))
		MPI_Op_create(bad_operator, 1, &op), MPI_Reduce_local(whole, &word, 1, MPI_INT, op); /* @reduce */
}

static MPI_Datatype int_at(MPI_Aint offset)
{
	MPI_Datatype type;

	MPI_Type_create_hindexed_block(1, 1, &offset, MPI_INT, &type);
	MPI_Type_commit(&type);
	return type;
}

OWN_FRAME void in_mpi(void)
{
	char *buffer = rank % 2 ? half_mapped() : whole;
	int other = rank ^ 1, odd = rank % 2;
	MPI_Request request = MPI_REQUEST_NULL;

	if (is(odd ? "send" : "recv") || is(odd ? "" : "irecv"))
		MPI_Send(buffer, LONG, MPI_BYTE, other, 0, WORLD); /* @send */
	if (is(odd ? "recv" : "send") || is(odd ? "" : "isend"))
		MPI_Recv(buffer, LONG, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE); /* @recv */
	if (odd && is("irecv"))
		MPI_Irecv(buffer, LONG, MPI_BYTE, other, 0, WORLD, &request); /* @irecv */
	if (odd && is("isend"))
		MPI_Isend(buffer, LONG, MPI_BYTE, other, 0, WORLD, &request); /* @isend */
	if (is("allreduce"))
		MPI_Allreduce(calloc(LONG, 1), buffer, LONG, MPI_BYTE, MPI_BOR, WORLD); /* @allreduce */
	if (is("ibcast"))
		MPI_Ibcast(buffer, LONG, MPI_BYTE, 0, WORLD, &request); /* @ibcast */
	if (is("field")) /* the datatype leads to a field, of a struct at NULL */
		MPI_Sendrecv(whole, 1, MPI_INT, other, 0, odd && !good ? NULL : whole + 4, 1, int_at(8), other, 0, WORLD, MPI_STATUS_IGNORE);
	if (odd && is("wild"))
		MPI_Comm_size(WORLD, good ? &word : (int *)0xdeadbeefdeadbeef); /* @wild */
	MPI_Wait(&request, MPI_STATUS_IGNORE); /* @wait */
}

int main(int argc, char **argv)
{
	way = argv[1];
	good = argc > 2;
	if (is("recovers-before"))
		signal(SIGSEGV, own_handler);
	start();
	if (is("recovers-after") || is("own-handler"))
		signal(SIGSEGV, own_handler);
	MPI_Barrier(WORLD);
	if (is("finalized"))
		finish();
	if (rank % 2 || size == 1)
		in_program(); /* @in_program */
	if (is("finalized"))
		return 0;
	in_mpi(); /* @in_mpi */
	MPI_Barrier(WORLD); /* @barrier */
	return finish();
}
