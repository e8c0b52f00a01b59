/* Predefined and user operations. */
#include "check.h"

static MPI_Datatype digits;

/* Writes one number after another: associative, but not commutative. */
static void join(void *in, void *inout, count_t *count, MPI_Datatype *type)
{
	long (*left)[2] = in, (*right)[2] = inout;
	count_t bytes;

	EQUAL(*type, digits);
	MPI_Type_size(*type, &bytes); /* an operator may call MPI */
	EQUAL(bytes, sizeof *left);
	for (int i = 0; i < *count; i++) {
		right[i][0] += left[i][0] * right[i][1];
		right[i][1] *= left[i][1];
	}
}

struct located {
	double value;
	int index;
};

static void take_greater(void *in, void *inout, count_t *count, MPI_Datatype *type)
{
	struct located *left = in, *right = inout, spoilt;
	memset(&spoilt, 0xff, sizeof spoilt);
	struct located *best = left->value > right->value ? left : right;
	memcpy(&spoilt, best, sizeof(double) + sizeof(int));
	memcpy(right, &spoilt, sizeof spoilt);
}

/* An operator may write an element's padding, which must not be another operand. */
static void padded(void)
{
	struct located mine = {rank + 0.1, rank}, best;
	MPI_Op op;

	MPI_Op_create(take_greater, 1, &op);
	for (int root = 0; root < size; root++) {
		MPI_Reduce(&mine, &best, 1, MPI_DOUBLE_INT, op, root, WORLD);
		CHECK(rank != root || (best.value == size - 1 + 0.1 && best.index == size - 1));
	}
}

static void user(void)
{
	long mine[2][2] = {{rank + 1, 10}, {7, 10}}, all[2][2], want = 0;
	MPI_Op op;
	int commutes;

	MPI_Type_contiguous(2, MPI_LONG, &digits);
	MPI_Type_commit(&digits);
	MPI_Op_create(join, 0, &op);
	MPI_Op_commutative(op, &commutes);
	EQUAL(commutes, 0);
	for (int r = 0; r < size; r++)
		want = want * 10 + r + 1;
	for (int round = 0; round < 3; round++) {
		all[0][0] = 0;
		MPI_Allreduce(mine, all, 2, digits, op, WORLD);
		EQUAL(all[0][0], want);
		all[0][0] = 0;
		MPI_Reduce(mine, all, 2, digits, op, size - 1, WORLD);
		EQUAL(all[0][0], rank == size - 1 ? want : 0);
	}
	MPI_Reduce_local(mine[1], mine[0], 1, digits, op);
	EQUAL(mine[0][0], 71 + rank);
	MPI_Op_free(&op);
	EQUAL(op, MPI_OP_NULL);
	MPI_Type_free(&digits);
}

static void predefined(void)
{
	static const struct { MPI_Op op; int result; } cases[] = {
		{MPI_MAX, 12}, {MPI_MIN, 10}, {MPI_SUM, 22}, {MPI_PROD, 120}, {MPI_LAND, 1},
		{MPI_BAND, 8}, {MPI_LOR, 1}, {MPI_BOR, 14}, {MPI_LXOR, 0}, {MPI_BXOR, 6},
	};
	struct { double value; int rank; } mine = {rank / 2, rank}, best;
	long double third = 1.0L / 3, total = 2;

	for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
		int left = 12, right = 10, commutes;
		MPI_Reduce_local(&left, &right, 1, MPI_INT, cases[i].op);
		EQUAL(right, cases[i].result);
		MPI_Op_commutative(cases[i].op, &commutes);
		EQUAL(commutes, 1);
	}
	MPI_Allreduce(&mine, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
	EQUAL(best.rank, (size - 1) / 2 * 2);
	MPI_Allreduce(&mine, &best, 1, MPI_DOUBLE_INT, MPI_MINLOC, WORLD);
	EQUAL(best.rank, 0);
	MPI_Reduce_local(&third, &total, 1, MPI_LONG_DOUBLE, MPI_SUM);
	CHECK(total == third + 2);
}

int main(void)
{
	start();
	predefined();
	user();
	padded();
	return finish();
}
