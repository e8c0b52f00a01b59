package launch

import (
	"slices"
	"strconv"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// The variables in which MPICH, Open MPI and MVAPICH tell a rank who it is. Scripts read them, as to choose a GPU.
var (
	rankNames      = []string{pmi.RankVariable, "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK"}
	sizeNames      = []string{pmi.SizeVariable, "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"}
	localRankNames = []string{"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_RANK"}
	localSizeNames = []string{"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"}
)

// ofEnclosingJob lists the variables that a rank does not inherit, since they describe the rank that has run mpirun.
var ofEnclosingJob = slices.Concat(pmi.Variables, []string{pmi.TakenVariable}, rankNames, sizeNames, localRankNames, localSizeNames)

// rankVariables returns the variables that say who the node's rank index is.
func rankVariables(share pmi.Share, index int) (env []string) {
	set := func(names []string, value int) {
		for _, name := range names {
			env = append(env, name+"="+strconv.Itoa(value))
		}
	}
	set(rankNames, share.Ranks[index])
	set(sizeNames, share.Size)
	set(localRankNames, index)
	set(localSizeNames, len(share.Ranks))
	return env
}
