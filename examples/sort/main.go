// Sort orders records that are spread over the ranks, by sample sort: the ranks
// agree on a range of keys for each, and send every record to its range's owner.
//
//	mpirun -n 4 ./sort
package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tutti-mpi/tutti/mpi"
)

// A struct without pointers is sent as it is.
type record struct {
	key    float64
	origin int32
}

func byKey(a, b record) int { return cmp.Compare(a.key, b.key) }

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		mine, err := sampleSort(world, random(world.Rank(), 250_000))
		if err == nil {
			fmt.Printf("rank %d has %d records, from %.3f to %.3f\n", world.Rank(), len(mine), mine[0].key, mine[len(mine)-1].key)
		}
		return err
	})
}

func random(rank, n int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{rand.NormFloat64(), int32(rank)}
	}
	return records
}

// sampleSort returns this rank's share of the sorted whole. Each rank must have a record.
func sampleSort(world *mpi.Comm, mine []record) ([]record, error) {
	n := world.Size()
	slices.SortFunc(mine, byKey)
	sample, samples := make([]record, n), make([]record, n*n)
	for i := range sample {
		sample[i] = mine[i*len(mine)/n]
	}
	if err := mpi.Allgather(world, sample, samples); err != nil {
		return nil, err
	}
	slices.SortFunc(samples, byKey)

	leaving, rest := make([]int, n), mine
	for rank := range n - 1 {
		leaving[rank], _ = slices.BinarySearchFunc(rest, samples[(rank+1)*n+n/2], byKey)
		rest = rest[leaving[rank]:]
	}
	leaving[n-1] = len(rest)

	coming, total := make([]int, n), 0
	if err := mpi.Alltoall(world, leaving, coming); err != nil {
		return nil, err
	}
	for _, count := range coming {
		total += count
	}
	share := make([]record, total)
	if err := mpi.Alltoallv(world, mine, leaving, share, coming); err != nil {
		return nil, err
	}
	slices.SortFunc(share, byKey)
	return share, nil
}
