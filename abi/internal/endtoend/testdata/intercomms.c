/* An intercommunicator between the even ranks and the odd ones. */
#include "check.h"

#define RUBBISH ((MPI_Datatype)0x1234567)

static MPI_Comm inter;
static int side, mine, theirs; /* the sizes of the two groups */

static int remote(int i) { return 2 * i + 1 - side; }

static void collectives(void)
{
	int in[MAX_RANKS * MAX_RANKS], out[MAX_RANKS], sum = 0, value = rank;
	int root = side ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT;
	count_t ones[MAX_RANKS], shares[MAX_RANKS];
	disp_t along[MAX_RANKS];

	EACH(i, MAX_RANKS * MAX_RANKS) in[i] = 100 * rank + i;
	EACH(i, MAX_RANKS) ones[i] = 1, shares[i] = theirs, along[i] = i;
	EACH(i, theirs) sum += remote(i);

	MPI_Barrier(inter);
	MPI_Bcast(&value, 1, root == MPI_PROC_NULL ? RUBBISH : MPI_INT, root, inter);
	EQUAL(value, side ? 0 : rank);
	MPI_Gatherv(&rank, 1, side ? MPI_INT : RUBBISH, out, ones, along, rank ? RUBBISH : MPI_INT, root, inter);
	EACH(i, rank ? 0 : theirs) EQUAL(out[i], remote(i));
	MPI_Scatterv(in, ones, along, MPI_INT, &value, 1, MPI_INT, root, inter);
	CHECK(!side || value == rank / 2);
	MPI_Reduce(&rank, &value, 1, MPI_INT, MPI_SUM, root, inter);
	CHECK(rank || value == sum);
	MPI_Alltoallv(in, ones, along, MPI_INT, out, ones, along, MPI_INT, inter);
	EACH(i, theirs) EQUAL(out[i], 100 * remote(i) + rank / 2);
	MPI_Reduce_scatter(in, out, shares, MPI_INT, MPI_SUM, inter);
	EACH(i, theirs) EQUAL(out[i], 100 * sum + theirs * (rank / 2 * theirs + i));
}

int main(void)
{
	MPI_Comm half, other;
	MPI_Group local, far, first;
	MPI_Status status;
	int value, flag;

	start();
	MPI_Comm_get_parent(&other);
	EQUAL(other, MPI_COMM_NULL);
	if (size == 1)
		return finish();
	side = rank % 2;
	MPI_Comm_split(WORLD, side, 0, &half);
	MPI_Intercomm_create(half, 0, rank < 2 ? WORLD : (MPI_Comm)RUBBISH, 1 - side, 3, &inter);
	MPI_Comm_size(inter, &mine);
	MPI_Comm_remote_size(inter, &theirs);
	MPI_Comm_test_inter(inter, &flag);
	CHECK(flag && mine == (size + 1 - side) / 2 && mine + theirs == size);
	if (rank < 2) {
		MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &value, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter, &status);
		CHECK(value == 1 - rank && status.MPI_SOURCE == 0);
	}
	collectives();

	MPI_Comm_group(inter, &local);
	MPI_Comm_remote_group(inter, &far);
	MPI_Intercomm_create_from_groups(local, 0, MPI_GROUP_EMPTY, 0, "none", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &other);
	EQUAL(other, MPI_COMM_NULL);
	MPI_Intercomm_create_from_groups(local, 0, far, 0, "sides", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &other);
	MPI_Comm_compare(inter, other, &value);
	EQUAL(value, MPI_CONGRUENT);
	MPI_Intercomm_merge(other, !side, &other);
	MPI_Comm_rank(other, &value);
	EQUAL(value, rank / 2 + (side ? 0 : theirs));
	MPI_Group_incl(local, 1, (int[]){0}, &first);
	MPI_Comm_create(inter, first, &other);
	EQUAL(other == MPI_COMM_NULL, rank >= 2);
	return finish();
}
