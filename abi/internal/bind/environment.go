package bind

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
)

func (c *call) GetLibraryVersion() (string, int, error) {
	build, _ := debug.ReadBuildInfo()
	text := fmt.Sprintf("Tutti %s, %s, with %s", build.Main.Version, runtime.Version(), interfaceName())
	return counted(text, handle.MPI_MAX_LIBRARY_VERSION_STRING)
}

func (c *call) GetProcessorName() (string, int, error) {
	host, err := os.Hostname()
	if err != nil {
		return "", 0, err
	}
	return counted(host, handle.MPI_MAX_PROCESSOR_NAME)
}

func (c *call) AllocMem(size int, _ *handle.Info) (uintptr, error) {
	if size < 0 {
		return 0, fault.New(fault.Arg, "size is %d, which is negative", size)
	}
	memory := c.libc.Allocate(max(size, 1))
	if memory == 0 {
		return 0, fault.New(fault.NoMem, "cannot allocate %d bytes", size)
	}
	return memory, nil
}

func (c *call) FreeMem(base uintptr) error {
	c.libc.Release(base)
	return nil
}

func (c *call) AbiGetInfo() (*handle.Info, error) {
	return handle.NewInfo("mpi_aint_size", "8", "mpi_count_size", "8", "mpi_offset_size", "8"), nil
}
