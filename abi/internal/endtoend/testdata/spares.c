/* Objects that are made again and again, each time like some that have been freed, and unlike others. */
#include "check.h"

enum { KINDS = 10, VARIANTS = 12, LENGTH = 400 };

/* Variants differ in one argument, or in their element. The bytes that a type selects are worked out alongside. */
static MPI_Datatype make(int kind, int variant, int *want, int *wanted)
{
	int a = 1 + variant % 2, b = 3 + variant / 2 % 3, width = variant < 6 ? 4 : 8;
	MPI_Datatype old = width == 4 ? MPI_INT : MPI_DOUBLE, type;
	count_t lengths[] = {a, a}, displs[] = {0, b};
	bytes_t bytes[] = {0, b * width};

	*wanted = 0;
	EACH(block, 2) EACH(i, a * width) want[(*wanted)++] = block * b * width + i;
	switch (kind) {
	case 0: MPI_Type_vector(2, a, b, old, &type); break;
	case 1: MPI_Type_create_hvector(2, a, bytes[1], old, &type); break;
	case 2: MPI_Type_indexed(2, lengths, displs, old, &type); break;
	case 3: MPI_Type_create_hindexed(2, lengths, bytes, old, &type); break;
	case 4: MPI_Type_create_indexed_block(2, a, displs, old, &type); break;
	case 5: MPI_Type_create_hindexed_block(2, a, bytes, old, &type); break;
	case 6: MPI_Type_create_struct(2, lengths, bytes, (MPI_Datatype[]){old, old}, &type); break;
	case 7: MPI_Type_create_subarray(2, (count_t[]){2, b}, (count_t[]){2, a}, (count_t[]){0, 0}, MPI_ORDER_C, old, &type); break;
	case 8:
		MPI_Type_create_subarray(2, (count_t[]){2, b}, (count_t[]){2, a}, (count_t[]){0, 0}, MPI_ORDER_FORTRAN, old, &type);
		EACH(i, *wanted) want[i] = i;
		break;
	default: {
		MPI_Datatype block, spaced;
		MPI_Type_contiguous(a, old, &block);
		MPI_Type_create_resized(block, 0, bytes[1], &spaced);
		MPI_Type_contiguous(2, spaced, &type);
		MPI_Type_free(&block);
		MPI_Type_free(&spaced);
	}
	}
	return type;
}

static void datatypes(void)
{
	unsigned char from[LENGTH], to[LENGTH];
	int want[LENGTH], wanted, key, found, length;
	char name[MPI_MAX_OBJECT_NAME];
	void *value;

	EACH(i, LENGTH) from[i] = i;
	MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
	EACH(step, 4000) {
		MPI_Datatype type = make((step / 100 + rand() % 2) % KINDS, rand() % VARIANTS, want, &wanted), stale = type;
		MPI_Request request;
		count_t bytes;

		EQUAL(MPI_Send(from, 1, type, rank, 0, WORLD) != MPI_SUCCESS, 1); /* it is not committed */
		MPI_Type_get_name(type, name, &length);
		MPI_Type_get_attr(type, key, &value, &found);
		CHECK(length == 0 && !found);
		if (step % 7 == 0)
			MPI_Type_set_name(type, "named");
		if (step % 11 == 0)
			MPI_Type_set_attr(type, key, NULL);
		MPI_Type_commit(&type);
		MPI_Issend(from, 1, type, rank, 0, WORLD, &request);
		MPI_Type_free(&type);
		CHECK(type == MPI_DATATYPE_NULL && MPI_Type_size(stale, &bytes) != MPI_SUCCESS);
		if (step % 50 == 0) /* which drops the type while the send still needs it */
			EACH(i, 40) {
				MPI_Type_contiguous(100 + i, MPI_BYTE, &type);
				MPI_Type_free(&type);
			}
		MPI_Recv(to, wanted, MPI_BYTE, rank, 0, WORLD, MPI_STATUS_IGNORE);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		EACH(i, wanted) EQUAL(to[i], from[want[i]]);
	}
}

static void keep_first(void *in, void *inout, count_t *n, MPI_Datatype *type) { (void)n, (void)type, *(int *)inout = *(int *)in; }
static void keep_second(void *in, void *inout, count_t *n, MPI_Datatype *type) { (void)in, (void)inout, (void)n, (void)type; }

static void operations(void)
{
	EACH(step, 100) {
		int first = rand() % 2, commutes = rand() % 2, got = 2;
		MPI_Op op;

		MPI_Op_create(first ? keep_first : keep_second, commutes, &op);
		MPI_Reduce_local(&(int){1}, &got, 1, MPI_INT, op);
		EQUAL(got, first ? 1 : 2);
		MPI_Op_commutative(op, &got);
		EQUAL(got, commutes);
		MPI_Op_free(&op);
	}
}

static void groups(void)
{
	EACH(step, 300) {
		int ranks[] = {rand() % size, rand() % size}, n = 1 + rand() % 2, got[2];
		MPI_Group world, self, part;

		MPI_Comm_group(WORLD, &world);
		MPI_Comm_group(MPI_COMM_SELF, &self);
		MPI_Group_translate_ranks(self, 1, (int[]){0}, world, got);
		EQUAL(got[0], rank);
		int valid = MPI_Group_incl(world, n, ranks, &part) == MPI_SUCCESS;
		EQUAL(valid, n == 1 || ranks[0] != ranks[1]);
		if (valid) {
			MPI_Group_size(part, got);
			EQUAL(got[0], n);
			MPI_Group_translate_ranks(part, n, (int[]){0, 1}, world, got);
			EACH(i, n) EQUAL(got[i], ranks[i]);
			MPI_Group_free(&part);
		}
		MPI_Group_free(&self);
		MPI_Group_free(&world);
	}
}

int main(void)
{
	start();
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	datatypes();
	operations();
	groups();
	return finish();
}
