/* A program that traps floating-point exceptions, as gfortran -ffpe-trap makes it. */
#include "check.h"
#include <fenv.h>
#include <float.h>

int main(void)
{
	double huge = DBL_MAX, total;

	feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INEXACT);
	int traps = fegetexcept();
	start();
	for (int i = 0; i < 100; i++) {
		MPI_Comm comm;
		MPI_Comm_dup(WORLD, &comm);
		MPI_Allreduce(&huge, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
		CHECK(size == 1 || total > DBL_MAX);
		MPI_Comm_free(&comm);
	}
	double *part;
	MPI_Win win;
	MPI_Win_allocate(sizeof huge, 1, MPI_INFO_NULL, WORLD, &part, &win);
	MPI_Win_lock_all(0, win);
	for (int i = 0; i < 3; i++)
		MPI_Fetch_and_op(&huge, &total, MPI_DOUBLE, rank, 0, MPI_SUM, win);
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
	CHECK(total > DBL_MAX);
	MPI_Reduce_local(&huge, &total, 1, MPI_DOUBLE, MPI_PROD);
	CHECK(total > DBL_MAX);
	EQUAL(fegetexcept(), traps);
#ifdef __x86_64__
	EQUAL(__builtin_ia32_stmxcsr() >> 7 & traps, 0); /* fegetexcept reads only the x87's */
#endif
	return finish();
}
