/* Sends, receives and probes, around a ring. */
#include "check.h"

static void check_status(const MPI_Status *status, int source, int tag, int count)
{
	count_t n;
	int value;
	EQUAL(status->MPI_SOURCE, source);
	EQUAL(status->MPI_TAG, tag);
	MPI_Get_count(status, MPI_INT, &n);
	EQUAL(n, count);
	MPI_Test_cancelled(status, &value);
	EQUAL(value, 0);
}

/* Every send mode, blocking, non-blocking and persistent, to a receive that is already posted. */
static void modes(int count)
{
	__typeof__(MPI_Send) *blocking[] = {MPI_Send, MPI_Bsend, MPI_Ssend, MPI_Rsend};
	__typeof__(MPI_Isend) *immediate[] = {MPI_Isend, MPI_Ibsend, MPI_Issend, MPI_Irsend};
	__typeof__(MPI_Isend) *persistent[] = {MPI_Send_init, MPI_Bsend_init, MPI_Ssend_init, MPI_Rsend_init};
	int *out = malloc((count + 1) * sizeof *out), *in = malloc((count + 1) * sizeof *in);
	count_t room = count * sizeof(int) + MPI_BSEND_OVERHEAD, detached_room;
	void *buffer = malloc(room), *detached;

	MPI_Buffer_attach(buffer, room);
	for (int way = 0; way < 12; way++) {
		MPI_Request receive, send = MPI_REQUEST_NULL;
		MPI_Status status;
		for (int i = 0; i <= count; i++)
			out[i] = rank * 1000 + way + i, in[i] = -1;
		MPI_Irecv(in, count + 1, MPI_INT, way % 2 ? MPI_ANY_SOURCE : previous, way % 3 ? way : MPI_ANY_TAG, WORLD, &receive);
		MPI_Barrier(WORLD);
		if (way < 4) {
			blocking[way](out, count, MPI_INT, next, way, WORLD);
		} else if (way < 8) {
			immediate[way % 4](out, count, MPI_INT, next, way, WORLD, &send);
		} else {
			persistent[way % 4](out, count, MPI_INT, next, way, WORLD, &send);
			MPI_Start(&send);
		}
		MPI_Wait(&send, MPI_STATUS_IGNORE);
		EQUAL(send != MPI_REQUEST_NULL, way >= 8);
		if (way >= 8)
			MPI_Request_free(&send);
		EQUAL(send, MPI_REQUEST_NULL);
		MPI_Wait(&receive, &status);
		check_status(&status, previous, way, count);
		for (int i = 0; i < count; i++)
			EQUAL(in[i], previous * 1000 + way + i);
		EQUAL(in[count], -1);
		MPI_Buffer_flush();
	}
	MPI_Buffer_detach(&detached, &detached_room);
	CHECK(detached == buffer && detached_room == room);
	free(buffer), free(in), free(out);
}

static void exchanges(int count)
{
	int *out = malloc(count * sizeof *out), *in = malloc(count * sizeof *in);
	MPI_Request request;
	MPI_Status status;

	for (int i = 0; i < count; i++)
		out[i] = rank + i;
	MPI_Sendrecv(out, count, MPI_INT, next, 1, in, count, MPI_INT, previous, 1, WORLD, &status);
	check_status(&status, previous, 1, count);
	EQUAL(in[count - 1], previous + count - 1);
	MPI_Sendrecv_replace(in, count, MPI_INT, previous, 2, next, 2, WORLD, &status);
	check_status(&status, next, 2, count);
	CHECK(memcmp(in, out, count * sizeof *in) == 0);

	MPI_Isendrecv(out, count, MPI_INT, next, 3, in, count, MPI_INT, previous, 3, WORLD, &request);
	MPI_Wait(&request, &status);
	check_status(&status, previous, 3, count);
	EQUAL(in[count - 1], previous + count - 1);
	MPI_Isendrecv_replace(in, count, MPI_INT, previous, 4, next, 4, WORLD, &request);
	MPI_Wait(&request, &status);
	check_status(&status, next, 4, count);
	CHECK(memcmp(in, out, count * sizeof *in) == 0);
	free(in), free(out);
}

static void probes(void)
{
	int out[3] = {rank, 7, 8}, in[3], flag;
	MPI_Request sends[4], request;
	MPI_Message message;
	MPI_Status status;

	MPI_Iprobe(MPI_ANY_SOURCE, 99, WORLD, &flag, &status);
	EQUAL(flag, 0);
	MPI_Improbe(MPI_ANY_SOURCE, 99, WORLD, &flag, &message, &status);
	EQUAL(flag, 0);
	for (int tag = 0; tag < 4; tag++)
		MPI_Isend(out, tag, MPI_INT, next, tag, WORLD, &sends[tag]);

	MPI_Probe(MPI_ANY_SOURCE, 3, WORLD, &status);
	check_status(&status, previous, 3, 3);
	MPI_Iprobe(previous, MPI_ANY_TAG, WORLD, &flag, &status);
	EQUAL(flag, 1);
	check_status(&status, previous, 0, 0);
	MPI_Recv(NULL, 0, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);

	/* A matched message is hidden from other receives. */
	MPI_Mprobe(previous, MPI_ANY_TAG, WORLD, &message, &status);
	check_status(&status, previous, 1, 1);
	MPI_Recv(in, 3, MPI_INT, previous, MPI_ANY_TAG, WORLD, &status);
	check_status(&status, previous, 2, 2);
	MPI_Mrecv(in, 3, MPI_INT, &message, &status);
	check_status(&status, previous, 1, 1);
	EQUAL(message, MPI_MESSAGE_NULL);

	MPI_Improbe(previous, 3, WORLD, &flag, &message, MPI_STATUS_IGNORE);
	EQUAL(flag, 1);
	MPI_Imrecv(in, 3, MPI_INT, &message, &request);
	EQUAL(message, MPI_MESSAGE_NULL);
	MPI_Wait(&request, &status);
	check_status(&status, previous, 3, 3);
	INTS(in, previous, 7, 8);
	MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
}

static void nobody(void)
{
	int value = 5;
	MPI_Request request;
	MPI_Message message;
	MPI_Status status[5];

	MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
	MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status[0]);
	MPI_Probe(MPI_PROC_NULL, 0, WORLD, &status[1]);
	MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status[2]);
	EQUAL(message, MPI_MESSAGE_NO_PROC);
	MPI_Mrecv(&value, 1, MPI_INT, &message, &status[3]);
	EQUAL(message, MPI_MESSAGE_NULL);
	message = MPI_MESSAGE_NO_PROC;
	MPI_Imrecv(&value, 1, MPI_INT, &message, &request);
	MPI_Wait(&request, &status[4]);
	for (int i = 0; i < 5; i++)
		check_status(&status[i], MPI_PROC_NULL, MPI_ANY_TAG, 0);
	EQUAL(value, 5);
}

int main(void)
{
	start();
	modes(0);
	modes(3);
	modes(300000);
	exchanges(2);
	exchanges(300000);
	MPI_Barrier(WORLD);
	probes();
	nobody();
	return finish();
}
