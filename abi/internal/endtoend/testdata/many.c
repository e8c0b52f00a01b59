/* Very many of each thing, taken in a scattered order. At a cost that grew with the square of their number, this would miss its deadline by far. */
#include "check.h"

enum { N = 200000, STEP = 104729 /* a prime */ };
#define SCATTERED(i) for (long k_ = 0, i = 0; k_ < N; k_++, i = k_ * STEP % N)

static int numbers[N];

static void regions(void)
{
	static char memory[N][2];
	MPI_Win win;

	MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &win);
	SCATTERED(i) MPI_Win_attach(win, memory[i], 1), MPI_Win_attach(win, memory[i] + 1, 0);
	EACH(i, N) MPI_Win_detach(win, memory[i]), MPI_Win_detach(win, memory[i] + 1);
	MPI_Win_free(&win);
}

static void attributes(void)
{
	MPI_Comm comm, copy;
	int *value, found;

	MPI_Comm_dup(MPI_COMM_SELF, &comm);
	EACH(i, N) MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &numbers[i], NULL), MPI_Comm_set_attr(comm, numbers[i], &numbers[i]);
	MPI_Comm_dup(comm, &copy);
	SCATTERED(i) MPI_Comm_delete_attr(comm, numbers[i]), MPI_Comm_get_attr(copy, numbers[i], &value, &found), CHECK(found && value == &numbers[i]);
	MPI_Comm_free(&comm), MPI_Comm_free(&copy);
}

static void info_keys(void)
{
	char key[MPI_MAX_INFO_KEY + 1];
	MPI_Info info;

	MPI_Info_create(&info);
	EACH(i, N) sprintf(key, "%d", i), MPI_Info_set(info, key, "");
	EACH(i, N) MPI_Info_get_nthkey(info, 0, key), EQUAL(atoi(key), i), MPI_Info_delete(info, key);
	MPI_Info_free(&info);
}

static void error_classes(void)
{
	int *last, found;

	EACH(i, N) MPI_Add_error_class(&numbers[i]);
	EACH(i, N - 1) MPI_Remove_error_class(numbers[N - 1 - i]);
	MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &found), EQUAL(*last, numbers[0]);
}

static void requests(void)
{
	static MPI_Request all[N];
	MPI_Status status;
	int index;

	if (rank == 0)
		EACH(i, N) MPI_Irecv(NULL, 0, MPI_INT, 1, i, WORLD, &all[i]);
	MPI_Barrier(WORLD);
	if (rank == 1)
		SCATTERED(i) MPI_Send(NULL, 0, MPI_INT, 0, i, WORLD);
	MPI_Barrier(WORLD);
	if (rank == 0) {
		EACH(i, N) MPI_Waitany(N, all, &index, &status), EQUAL(status.MPI_TAG, index), CHECK(all[index] == MPI_REQUEST_NULL);
		MPI_Waitany(N, all, &index, &status), EQUAL(index, MPI_UNDEFINED);
	}
}

int main(void)
{
	start();
	if (rank == 0)
		regions(), attributes();
	else
		info_keys(), error_classes();
	requests();
	return finish();
}
