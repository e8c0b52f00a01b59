/* Splitting by hardware, with each rank confined to one CPU; and what the library knows of Fortran. */
#include "check.h"
#include <sched.h>

static int is(MPI_Info info, const char *key, const char *want)
{
	char value[64];
	int room = sizeof value, found;
	MPI_Info_get_string(info, key, &room, value, &found);
	return found && strcmp(value, want) == 0;
}

static int size_after_split(int type, MPI_Info info, MPI_Comm like)
{
	MPI_Comm comm;
	int n = 0, relation;

	MPI_Comm_split_type(WORLD, type, -rank, info, &comm);
	if (comm != MPI_COMM_NULL) {
		MPI_Comm_size(comm, &n);
		MPI_Comm_compare(comm, like == MPI_COMM_NULL ? comm : like, &relation);
		CHECK(relation == MPI_IDENT || relation == MPI_CONGRUENT);
		MPI_Comm_free(&comm);
	}
	return n;
}

static void resources(void)
{
	cpu_set_t allowed, one;
	MPI_Comm on_cpu;
	MPI_Info info;
	int cpu = -1, together, part;

	sched_getaffinity(0, sizeof allowed, &allowed);
	MPI_Get_hw_resource_info(&info);
	CHECK(is(info, "hwloc://Machine", "true") && is(info, "hwloc://PU", CPU_COUNT(&allowed) == 1 ? "true" : "false"));
	MPI_Info_set(info, "mpi_hw_resource_type", "hwloc://PU");
	EQUAL(size_after_split(MPI_COMM_TYPE_HW_GUIDED, info, MPI_COMM_NULL) > 0, CPU_COUNT(&allowed) == 1);

	for (int skip = rank % CPU_COUNT(&allowed); skip >= 0; skip -= !!CPU_ISSET(cpu, &allowed))
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof one, &one);
	MPI_Comm_split(WORLD, first_on_host() * CPU_SETSIZE + cpu, -rank, &on_cpu);
	together = size_after_split(MPI_COMM_TYPE_RESOURCE_GUIDED, info, on_cpu);
	CHECK(together > 0);
	MPI_Info_set(info, "mpi_hw_resource_type", "abacus");
	EQUAL(size_after_split(MPI_COMM_TYPE_HW_GUIDED, info, MPI_COMM_NULL), 0);
	part = size_after_split(MPI_COMM_TYPE_HW_UNGUIDED, info, MPI_COMM_NULL);
	CHECK(together == size ? part == 0 : part >= together && part < size && !is(info, "mpi_hw_resource_type", "abacus"));
	MPI_Comm_free(&on_cpu);
	MPI_Info_free(&info);
}

static void fortran(void)
{
	MPI_Info info;
	int yes = -1, no = -1, set;

	MPI_Abi_get_fortran_info(&info);
	CHECK(is(info, "mpi_double_precision_size", "8") && is(info, "mpi_integer8_supported", "true"));
	MPI_Abi_get_fortran_booleans(4, &yes, &no, &set);
	CHECK(yes == 1 && no == 0 && set);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	MPI_Error_class(MPI_Abi_set_fortran_info(info), &set);
	EQUAL(set, MPI_ERR_ABI);
	MPI_Error_class(MPI_Abi_set_fortran_booleans(4, &no, &yes), &set);
	EQUAL(set, MPI_ERR_ABI);
	MPI_Info_free(&info);
}

int main(void)
{
	start();
	resources();
	fortran();
	return finish();
}
