/* The main function of a program with mistakes for --check to find, on 3 ranks. Given the name of a case, it makes
 * that mistake. Given none, it runs the correct version of every case. A comment "@name" marks a line for the test. */
#include "check.h"

#define IGNORE MPI_STATUS_IGNORE
#define CASE(name) {#name, name}

struct mistake {
	const char *name;
	void (*run)(int wrong);
};

static int in[64], out[64];

static int run_cases(const struct mistake *cases, const char *chosen)
{
	start();
	printf(chosen ? "last words of rank %d\n" : "", rank);
	for (; cases->name; cases++) {
		if (!chosen || strcmp(chosen, cases->name) == 0)
			cases->run(chosen != NULL);
		if (!chosen)
			MPI_Barrier(WORLD);
	}
	MPI_Finalize(); /* @finalize */
	printf("ok %d\n", rank);
	return 0;
}

/* Returns a struct type of an int and then a double, or of the two the other way round. */
static inline MPI_Datatype record(int swapped)
{
	MPI_Datatype type, members[] = {MPI_INT, MPI_DOUBLE, MPI_INT};
	MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, members + swapped, &type);
	MPI_Type_commit(&type);
	return type;
}
