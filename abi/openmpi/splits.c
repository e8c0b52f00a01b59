/* Open MPI's own types for MPI_Comm_split_type, as splits that are guided by hardware. */
#include "convert.h"

/* From OMPI_COMM_TYPE_HWTHREAD to OMPI_COMM_TYPE_HOST. A core has one first-level cache, and a host counts as one board. */
static const char *const resources[] = {
	[1] = "hwloc://PU", "hwloc://Core", "hwloc://Core", "hwloc://L2Cache", "hwloc://L3Cache",
	"hwloc://Package", "hwloc://NUMANode", "hwloc://Machine", "hwloc://Machine",
};

bool names_resource(int split_type) { return split_type > 0 && (size_t)split_type < sizeof resources / sizeof *resources; }

int split_by_resource(MPI_Comm comm, int split_type, int key, MPI_Comm *part)
{
	MPI_Info info;

	PMPI_Info_create(&info);
	PMPI_Info_set(info, "mpi_hw_resource_type", resources[split_type]);
	int code = PMPI_Comm_split_type(comm, MPI_COMM_TYPE_HW_GUIDED, key, info, part);
	PMPI_Info_free(&info);
	return code;
}
