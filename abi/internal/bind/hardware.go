package bind

import (
	"strconv"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

const resourceHint = "mpi_hw_resource_type"

func (c *call) GetHwResourceInfo() (*handle.Info, error) {
	info := handle.NewInfo()
	for _, r := range core.Resources {
		info.Set(r.Name, strconv.FormatBool(r.Instance() != core.Undefined))
	}
	return info, nil
}

// CommSplitType returns MPI_COMM_NULL if no hint names a resource that Tutti knows, or if there is no finer level.
func (c *call) CommSplitType(comm *handle.Comm, splitType, key int, info *handle.Info) (*core.Comm, error) {
	switch splitType {
	case handle.MPI_COMM_TYPE_SHARED, handle.MPI_UNDEFINED:
		return comm.SplitShared(splitType != handle.MPI_UNDEFINED, key, c.Caller)
	case handle.MPI_COMM_TYPE_HW_GUIDED, handle.MPI_COMM_TYPE_RESOURCE_GUIDED:
		if set := core.ProcessSet(hint(info, "mpi_pset_name")); set != "" && splitType == handle.MPI_COMM_TYPE_RESOURCE_GUIDED {
			if set == core.WorldSet {
				return comm.SplitWorlds(key, c.Caller)
			}
			return comm.Split(comm.Rank, key, c.Caller)
		}
		return comm.SplitByResource(core.ResourceNamed(hint(info, resourceHint)), key, c.Caller)
	case handle.MPI_COMM_TYPE_HW_UNGUIDED:
		part, resource, err := comm.SplitByLargest(key, c.Caller)
		if part != nil && info != nil {
			info.Set(resourceHint, resource.Name)
		}
		return part, err
	}
	return nil, fault.New(fault.Arg, "split_type is %d, which is not one of the MPI_COMM_TYPE_ constants", splitType)
}
