/* Mistakes in sends, receives and requests, mostly from rank 1 to rank 2. */
#include "mistakes.h"

static MPI_Request request, requests[8];

static void basic(int wrong)
{
	if (rank == 1)
		MPI_Send(out, 4, MPI_INT, 2, 7, WORLD); /* @send */
	if (rank == 2)
		MPI_Recv(in, 9, wrong ? MPI_FLOAT : MPI_INT32_T, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE); /* @receive */
}

static void derived(int wrong)
{
	if (rank == 1)
		MPI_Ssend(out, 3, record(0), 2, 0, WORLD); /* @records */
	if (rank == 2)
		MPI_Recv(in, 5, wrong ? record(1) : record(0), 1, 0, WORLD, IGNORE); /* @swapped */
}

/* A message may end within an element, and bytes and packed data match anything. */
static void allowances(int wrong)
{
	MPI_Datatype sent[] = {MPI_INT, MPI_BYTE, MPI_INT, MPI_PACKED, MPI_INT, wrong ? MPI_UNSIGNED : MPI_INTEGER};
	MPI_Datatype expected[] = {record(0), MPI_INT, MPI_BYTE, MPI_INT, MPI_PACKED, MPI_INT};
	for (int i = 0; i < 6; i++)
		MPI_Sendrecv(out, i == 1 || i == 3 ? 4 : 1, sent[i], next, 0, in, 4, expected[i], previous, 0, WORLD, IGNORE); /* @exchange */
}

/* The sends use one request in turn, and the receives are completed backwards. */
static void backwards(int wrong)
{
	MPI_Datatype types[] = {MPI_INT, MPI_FLOAT, MPI_UNSIGNED};
	for (int i = 0; i < 3 && rank == 2; i++)
		MPI_Irecv(&in[i], 1, types[wrong && i ? 3 - i : i], 1, 0, WORLD, &requests[i]); /* @posted */
	for (int i = 0; i < 3 && rank == 1; i++)
		MPI_Send(out, 1, types[i], 2, 0, WORLD); /* @in_turn */
	MPI_Barrier(WORLD);
	for (int i = 2; i >= 0 && rank == 2; i--)
		MPI_Wait(&requests[i], IGNORE);
}

/* The type of a cancelled send must not be taken for that of the next. */
static void cancelled(int wrong)
{
	if (rank == 1) {
		MPI_Isend(out, 1, MPI_FLOAT, 2, 0, WORLD, &request);
		MPI_Cancel(&request);
		MPI_Wait(&request, IGNORE);
	}
	MPI_Barrier(WORLD);
	if (rank == 1)
		MPI_Send(out, 1, MPI_INT, 2, 0, WORLD); /* @after_cancel */
	if (rank == 2)
		MPI_Recv(in, 1, wrong ? MPI_FLOAT : MPI_INT, 1, 0, WORLD, IGNORE);
}

static void probed(int wrong)
{
	MPI_Message message;
	void *buffer;
	int room;

	MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
	if (rank == 1) {
		MPI_Bsend(out, 1, MPI_LONG, 2, 0, WORLD); /* @bsend */
		MPI_Bsend(out, 1, MPI_INT, 2, 0, WORLD);
	}
	if (rank == 2) {
		MPI_Mprobe(1, 0, WORLD, &message, IGNORE); /* @mprobe */
		MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, IGNORE);
		MPI_Mrecv(in, 1, wrong ? MPI_DOUBLE : MPI_LONG, &message, IGNORE);
	}
	MPI_Buffer_detach(&buffer, &room);
}

static void freed(int wrong)
{
	static int late;
	if (rank == 2) {
		MPI_Irecv(&late, 1, wrong ? MPI_FLOAT : MPI_INT, 1, 9, WORLD, &request); /* @freed */
		MPI_Request_free(&request);
	}
	if (rank == 1)
		MPI_Send(out, 1, MPI_INT, 2, 9, WORLD);
}

/* The gaps of a datatype are not part of the buffer. */
static void changed(int wrong)
{
	MPI_Datatype spaced;
	MPI_Type_vector(4, 1, 2, MPI_INT, &spaced);
	MPI_Type_commit(&spaced);
	if (rank == 1) {
		MPI_Isend(out, 1, spaced, 2, 0, WORLD, &request); /* @changed */
		out[wrong ? 6 : 5]++;
		MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
	}
	if (rank == 2)
		MPI_Recv(in, 4, MPI_INT, 1, 0, WORLD, IGNORE);
}

static void restarted(int wrong)
{
	MPI_Send_init(out, 1, MPI_INT, next, 0, WORLD, &request); /* @restarted */
	for (int round = 0; round < 3; round++) {
		out[0]++;
		MPI_Start(&request);
		MPI_Recv(in, 1, MPI_INT, previous, 0, WORLD, IGNORE);
		out[0] += wrong && rank == 1 && round == 2;
		MPI_Wait(&request, IGNORE);
	}
}

static void changed_exchange(int wrong)
{
	MPI_Isendrecv(out, 1, MPI_INT, next, 0, in, 1, MPI_INT, previous, 0, WORLD, &request); /* @changed_exchange */
	out[!wrong || rank != 1]++;
	MPI_Wait(&request, IGNORE);
}

static void changed_operand(int wrong)
{
	MPI_Iallreduce(out, in, 2, MPI_INT, MPI_SUM, WORLD, &request); /* @changed_operand */
	out[wrong && rank == 1 ? 1 : 2]++;
	MPI_Wait(&request, IGNORE);
}

static void changed_receive(int wrong)
{
	MPI_Irecv(in, 2, MPI_INT, previous, 0, WORLD, &request); /* @changed_receive */
	MPI_Send(out, 2, MPI_INT, next, 0, WORLD);
	in[wrong ? 1 : 2]++;
	MPI_Wait(&request, IGNORE);
}

static void changed_result(int wrong)
{
	MPI_Iallreduce(out, in, 2, MPI_INT, MPI_SUM, WORLD, &request); /* @changed_result */
	in[wrong ? 1 : 2]++;
	MPI_Wait(&request, IGNORE);
}

/* A partition may be written until it is ready. */
static void changed_partition(int wrong)
{
	MPI_Psend_init(out, 2, 4, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &requests[0]); /* @changed_partition */
	MPI_Precv_init(in, 2, 4, MPI_INT, previous, 0, WORLD, MPI_INFO_NULL, &requests[1]);
	MPI_Startall(2, requests);
	MPI_Pready(1, requests[0]);
	out[wrong ? 4 : 3]++;
	MPI_Pready(0, requests[0]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

/* Buffers with gaps may interleave, and sends may share one. */
static void overlapping(int wrong)
{
	MPI_Datatype spaced;
	MPI_Type_vector(4, 1, 2, MPI_INT, &spaced);
	MPI_Type_commit(&spaced);
	MPI_Irecv(in, 1, spaced, previous, 0, WORLD, &requests[0]); /* @even */
	MPI_Irecv(in + (wrong ? 6 : 1), 1, spaced, previous, 0, WORLD, &requests[1]); /* @odd */
	MPI_Irecv(in, 8, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
	MPI_Isend(out, 4, MPI_INT, next, 0, WORLD, &requests[3]);
	MPI_Isend(out, 4, MPI_INT, next, 0, WORLD, &requests[4]);
	MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
}

static void overlapping_collective(int wrong)
{
	MPI_Send_init(out, 2, MPI_INT, next, 0, WORLD, &request); /* @persistent */
	MPI_Bcast(out, 2, MPI_INT, 0, WORLD);
	MPI_Start(&request);
	MPI_Recv(in, 2, MPI_INT, previous, 0, WORLD, IGNORE);
	MPI_Bcast(out + (wrong ? 1 : 2), 2, MPI_INT, 0, WORLD); /* @over_send */
	MPI_Wait(&request, IGNORE);
	MPI_Request_free(&request);
}

static void aliased(int wrong)
{
	MPI_Allreduce(in + (wrong ? 1 : 2), in, 2, MPI_INT, MPI_SUM, WORLD); /* @aliased */
}

static void twice(int wrong)
{
	MPI_Gatherv(out, 2, MPI_INT, in, (int[]){2, 2, 2}, (int[]){4, 0, wrong ? 3 : 2}, MPI_INT, 0, WORLD); /* @twice */
}

static void unfinished(int wrong)
{
	for (int i = 0; i < 7; i++)
		MPI_Irecv(&in[i], 1, MPI_INT, previous, i, WORLD, &requests[i]); /* @unfinished */
	for (int i = 0; i < 7; i++)
		MPI_Send(out, 1, MPI_INT, next, i, WORLD);
	if (!wrong || rank != 1)
		MPI_Waitall(7, requests, MPI_STATUSES_IGNORE);
}

static void unfinished_collective(int wrong)
{
	MPI_Ibarrier(WORLD, &request); /* @ibarrier */
	if (!wrong || rank != 1)
		MPI_Wait(&request, IGNORE);
}

static void unreceived(int wrong)
{
	if (rank == 1)
		MPI_Send(out, 2, MPI_INT, 2, 3, WORLD); /* @unreceived */
	if (rank == 2 && !wrong)
		MPI_Recv(in, 2, MPI_INT, 1, 3, WORLD, IGNORE);
}

static void abandoned(int wrong)
{
	if (rank == 1) {
		MPI_Isend(&rank, 1, MPI_INT, 2, 4, WORLD, &request); /* @abandoned */
		MPI_Request_free(&request);
	}
	if (rank == 2 && !wrong)
		MPI_Recv(in, 1, MPI_INT, 1, 4, WORLD, IGNORE);
}

static void unmatched(int wrong)
{
	if (rank == 2) {
		MPI_Irecv(in, 1, MPI_INT, 1, 5, WORLD, &request); /* @unmatched */
		if (!wrong)
			MPI_Cancel(&request);
		MPI_Request_free(&request);
	}
}

static void only_probed(int wrong)
{
	MPI_Message message;
	if (rank == 1)
		MPI_Send(out, 1, MPI_INT, 2, 6, WORLD);
	if (rank == 2)
		MPI_Mprobe(1, 6, WORLD, &message, IGNORE); /* @only_probed */
	if (rank == 2 && !wrong)
		MPI_Mrecv(in, 1, MPI_INT, &message, IGNORE);
}

static void head_to_head(int wrong)
{
	if (!wrong && rank == 0)
		MPI_Recv(in, 1, MPI_INT, previous, 0, WORLD, IGNORE);
	MPI_Send(out, 1, MPI_INT, next, 0, WORLD); /* @head_to_head */
	if (wrong || rank != 0)
		MPI_Recv(in, 1, MPI_INT, previous, 0, WORLD, IGNORE);
}

/* No send is matched until the last has been made. */
static void far_ahead(int wrong)
{
	if (rank != 1 && wrong)
		MPI_Recv(in, 1, MPI_INT, 1, 1, WORLD, IGNORE);
	for (int i = 0; i < (wrong ? 5000 : 5); i++) {
		if (rank == 1)
			MPI_Send(out, 1, MPI_INT, 2, 0, WORLD); /* @far_ahead */
		if (rank == 2)
			MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, IGNORE);
	}
	for (int to = 0; rank == 1 && wrong && to < 3; to += 2)
		MPI_Send(out, 1, MPI_INT, to, 1, WORLD);
}

/* Each mistake is made by every rank, many times. */
static void several(int wrong)
{
	for (int i = 0; i < 50; i++) {
		changed_receive(wrong);
		head_to_head(wrong);
		MPI_Allreduce(out, in, 1, MPI_INT, wrong && rank == 1 ? MPI_MAX : MPI_SUM, WORLD);
		basic(wrong);
	}
}

static void leaked(int wrong)
{
	MPI_Comm comm;
	MPI_Comm_dup(WORLD, &comm); /* @leaked_comm */
	MPI_Send_init(out, 1, MPI_INT, next, 0, WORLD, &request); /* @leaked_request */
	if (!wrong) {
		MPI_Comm_free(&comm);
		MPI_Request_free(&request);
	}
}

static void tidy(int unused)
{
	(void)unused;
	leaked(0);
}

static void root_ahead(int wrong)
{
	if (rank == 1)
		MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, IGNORE); /* @behind */
	if (rank == 0 && !wrong)
		MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
	MPI_Bcast(in, 1, MPI_INT, 0, WORLD); /* @ahead */
	if (rank == 0 && wrong)
		MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
}

/* Buffering the sends does not help. */
static void deadlock(int wrong)
{
	if (wrong) {
		MPI_Send(out, 1, MPI_INT, next, 1, WORLD);
		MPI_Recv(in, 1, MPI_INT, previous, 2, WORLD, IGNORE); /* @deadlock */
	}
}

int main(int argc, char **argv)
{
	static const struct mistake cases[] = {
		CASE(basic), CASE(derived), CASE(allowances), CASE(backwards), CASE(cancelled), CASE(probed), CASE(freed),
		CASE(changed), CASE(restarted), CASE(changed_exchange), CASE(changed_operand),
		CASE(changed_receive), CASE(changed_result), CASE(changed_partition), CASE(overlapping), CASE(overlapping_collective), CASE(aliased), CASE(twice),
		CASE(unfinished), CASE(unfinished_collective), CASE(unreceived), CASE(abandoned), CASE(unmatched), CASE(only_probed),
		CASE(head_to_head), CASE(root_ahead), CASE(far_ahead), CASE(deadlock), CASE(several), CASE(leaked), CASE(tidy), {0},
	};
	return run_cases(cases, argv[1]);
}
