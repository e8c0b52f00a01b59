// Heat finds the steady temperature of a plate whose top edge is hot. Each rank
// owns a band of rows, and swaps its outermost ones with its neighbours.
//
//	mpirun -n 4 ./heat
package main

import (
	"fmt"
	"math"

	"github.com/tutti-mpi/tutti/mpi"
)

const (
	height, width = 20, 60
	hot           = 100
	tolerance     = 1e-3
)

// An array has no pointers, so a row can be the element of a message.
type row [width]float64

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		plate, err := solve(world)
		for _, r := range plate { // only rank 0 has it
			for _, temperature := range r {
				fmt.Printf("%c", " .:-=+*#%@"[int(temperature/hot*10)])
			}
			fmt.Println()
		}
		return err
	})
}

// solve returns the whole plate on rank 0.
func solve(world *mpi.Comm) ([]row, error) {
	if world.Size() > height {
		return nil, fmt.Errorf("%d ranks cannot share %d rows", world.Size(), height)
	}
	bands := make([]int, world.Size())
	for y := range height {
		bands[y%len(bands)]++
	}
	n := bands[world.Rank()]
	// Rows 0 and n+1 are the neighbours', or the plate's edges.
	now, next := make([]row, n+2), make([]row, n+2)
	above, below := world.Rank()-1, world.Rank()+1
	if above < 0 {
		above = mpi.ProcNull
		for x := range width {
			now[0][x], next[0][x] = hot, hot
		}
	}
	if below == world.Size() {
		below = mpi.ProcNull
	}

	for change := []float64{hot}; change[0] > tolerance; now, next = next, now {
		if _, err := mpi.Sendrecv(world, now[1:2], above, 0, now[n+1:], below, 0); err != nil {
			return nil, err
		}
		if _, err := mpi.Sendrecv(world, now[n:n+1], below, 0, now[:1], above, 0); err != nil {
			return nil, err
		}
		change[0] = relax(now, next)
		if err := mpi.Allreduce(world, change, change, mpi.Max); err != nil {
			return nil, err
		}
	}

	var plate []row
	if world.Rank() == 0 {
		plate = make([]row, height)
	}
	return plate, mpi.Gatherv(world, now[1:n+1], plate, bands, 0)
}

// relax sets each inner point to the mean of its neighbours, and returns the largest change.
func relax(now, next []row) (change float64) {
	for y := 1; y < len(now)-1; y++ {
		for x := 1; x < width-1; x++ {
			next[y][x] = (now[y-1][x] + now[y+1][x] + now[y][x-1] + now[y][x+1]) / 4
			change = max(change, math.Abs(next[y][x]-now[y][x]))
		}
	}
	return change
}
