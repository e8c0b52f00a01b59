package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// onRanks runs body on each rank of a local job.
func onRanks(t *testing.T, ranks int, body func(*core.Comm) error) {
	job, err := core.OpenLocal(ranks, settings.Defaults())
	if err != nil {
		t.Fatal(err)
	}
	halt := func(cause error) {
		for _, p := range job {
			p.Halt(cause)
		}
	}
	defer time.AfterFunc(time.Minute, func() { halt(errors.New("stuck at the deadline")) }).Stop()
	var all sync.WaitGroup
	for _, p := range job {
		all.Go(func() {
			if err := body(p.NewWorld().World); err != nil {
				t.Errorf("rank %d: %v", p.Rank(), err)
				halt(errors.New("another rank has failed"))
			}
		})
	}
	all.Wait()
	for _, p := range job {
		p.Close()
	}
}

// A trial assigns the bytes of a tile to the ranks. Some go to no rank, and now and then some go to
// two.
type trial struct {
	displacement, extent int
	own                  [][]int // by rank, where its bytes lie in a tile
	skip, n              []int
	hints                map[string]string
	before               []byte
	collective, started  bool
	gaps                 bool // in memory
}

func drawTrial(r *rand.Rand, ranks int) trial {
	c := trial{displacement: r.IntN(100), own: make([][]int, ranks), collective: r.IntN(4) > 0, started: r.IntN(3) == 0, gaps: r.IntN(2) == 0}
	longest, even := 1<<r.IntN(8), r.IntN(2) == 0
	for run := range 1 + r.IntN(30) {
		length, owners := longest, []int{run % (ranks + longest%3 - 1)}
		if !even {
			length, owners = 1+r.IntN(longest), r.Perm(ranks + 1)[:1+r.IntN(8)/7]
		}
		for ; length > 0; length, c.extent = length-1, c.extent+1 {
			for _, rank := range owners {
				if rank < ranks {
					c.own[rank] = append(c.own[rank], c.extent)
				}
			}
		}
	}
	for _, own := range c.own {
		c.skip, c.n = append(c.skip, r.IntN(2*len(own)+1)), append(c.n, r.IntN(12*len(own)+1))
	}
	twoPhaseMode := twoPhaseModes[r.IntN(2)]
	c.hints = map[string]string{
		"cb_buffer_size": strconv.Itoa(7 + r.IntN(8<<r.IntN(10))), "cb_nodes": strconv.Itoa(1 + r.IntN(ranks)), "romio_cb_read": twoPhaseMode, "romio_cb_write": twoPhaseMode,
	}
	c.before = make([]byte, r.IntN(12*c.extent))
	return c
}

// at returns where the ith byte that a rank moves lies in the file.
func (c trial) at(rank, i int) int {
	own := c.own[rank]
	return c.displacement + (c.skip[rank]+i)/len(own)*c.extent + own[(c.skip[rank]+i)%len(own)]
}

func valueAt(offset int) byte { return byte(1 + offset%199) }

// move makes the rank's access, to or from data.
func (c trial) move(f *File, write bool, data []byte) (int, error) {
	step := 1 + boolToInt(c.gaps)
	element, _ := datatype.Resized(datatype.Byte, 0, step)
	keep, addr := buffer.Scratch(step * len(data))
	memory := raw.Bytes(addr, step*len(data))
	for i := range data {
		memory[step*i] = data[i]
	}
	defer func() {
		for i := range data {
			data[i] = memory[step*i]
		}
	}()
	a := Access{Write: write, Collective: c.collective, Offset: c.skip[f.comm.Rank], Buffer: core.Region{Addr: addr, Count: len(data), Type: element}, Binding: keep}
	if !c.started {
		return f.Do(a)
	}
	q, err := f.Start(a)
	if err != nil {
		return 0, err
	}
	status, err := f.comm.Process().Wait(context.Background(), &q)
	return status.Bytes, err
}

// run reads what is there, which may end early, and then writes.
func (c trial) run(world *core.Comm, name string) error {
	rank := world.Rank
	f, err := Open(world, name, ReadWrite, func(key string) (string, bool) { return c.hints[key], true }, 0)
	if err != nil {
		return err
	}
	tile, _ := datatype.IndexedBlock(1, c.own[rank], datatype.Byte)
	tile, _ = datatype.Resized(tile, 0, c.extent)
	if err := f.SetView(View{c.displacement, datatype.Byte, tile, native}, nil, 0); err != nil {
		return err
	}
	got, want, there := make([]byte, c.n[rank]), make([]byte, c.n[rank]), 0
	for ; there < len(want) && c.at(rank, there) < len(c.before); there++ {
		want[there] = c.before[c.at(rank, there)]
	}
	if n, err := c.move(f, false, got); err != nil || n != there || !bytes.Equal(got, want) {
		return fmt.Errorf("read %d bytes, want %d, or other bytes (%w)", n, there, err)
	}
	for i := range got {
		got[i] = valueAt(c.at(rank, i))
	}
	if err := world.Barrier(0); err != nil {
		return err
	}
	if n, err := c.move(f, true, got); err != nil || n != len(got) {
		return fmt.Errorf("wrote %d bytes of %d (%w)", n, len(got), err)
	}
	return f.Close(0)
}

func (c trial) after() []byte {
	all := slices.Clone(c.before)
	for rank, n := range c.n {
		for i := range n {
			at := c.at(rank, i)
			all = append(all, make([]byte, max(at+1-len(all), 0))...)
			all[at] = valueAt(at)
		}
	}
	return all
}

func TestAccessesMatchAModel(t *testing.T) {
	seed, dir := rand.Uint64(), t.TempDir()
	for _, ranks := range []int{2, 3, 5} {
		onRanks(t, ranks, func(world *core.Comm) error {
			r := rand.New(rand.NewPCG(seed, uint64(ranks)))
			for i := range 150 {
				c, name := drawTrial(r, ranks), fmt.Sprint(dir, "/", ranks, "-", i)
				for at := range c.before {
					c.before[at] = valueAt(7 * at)
				}
				if world.Rank == 0 {
					if err := os.WriteFile(name, c.before, 0o600); err != nil {
						return err
					}
				}
				if err := c.run(world, name); err != nil {
					return fmt.Errorf("seed %d, trial %d: %w", seed, i, err)
				}
				if got, _ := os.ReadFile(name); !bytes.Equal(got, c.after()) {
					return fmt.Errorf("seed %d, trial %d: the file holds\n%x, want\n%x", seed, i, got, c.after())
				}
			}
			return nil
		})
	}
}

func TestAggregatorsAreSpreadOverNodes(t *testing.T) {
	h := defaultHints(4<<20, []int32{7, 7, 7, 7, 7, 7, 2, 2, 5}, true)
	if want := []int{0, 6, 8, 1, 7, 2, 3}; !slices.Equal(h.aggregatorOrder[:h.aggregators], want) || h.chunk != 4<<20 {
		t.Errorf("ranks %v take chunks of %d bytes, want %v", h.aggregatorOrder[:h.aggregators], h.chunk, want)
	}
}
