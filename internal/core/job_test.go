package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/settings"
)

var background = context.Background()

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatal(...any)
	Cleanup(func())
}

type job []*Comm

// openJob starts a local job, which is halted if it is still going at the deadline.
func openJob(t tester, ranks int, values settings.Values, deadline time.Duration) job {
	t.Helper()
	processes, err := OpenLocal(ranks, values)
	if err != nil {
		t.Fatal(err)
	}
	var j job
	for _, p := range processes {
		j = append(j, p.NewWorld().World)
	}
	timer := time.AfterFunc(deadline, func() { j.halt(errors.New("stuck at the deadline")) })
	t.Cleanup(func() {
		timer.Stop()
		for _, p := range processes {
			p.Close()
		}
	})
	return j
}

func openDefault(t *testing.T, ranks int) job {
	return openJob(t, ranks, settings.Defaults(), time.Minute)
}

func (j job) halt(cause error) {
	for _, c := range j {
		c.p.Halt(cause)
	}
}

// run runs body on every rank and reports the first failure.
func (j job) run(t tester, body func(*Comm) error) {
	t.Helper()
	errs := make([]error, len(j))
	var ranks sync.WaitGroup
	for rank, c := range j {
		ranks.Go(func() {
			if err := body(c); err != nil {
				errs[rank] = fmt.Errorf("rank %d: %w", rank, err)
				j.halt(errs[rank])
			}
		})
	}
	ranks.Wait()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}

// progress advances every rank, from one goroutine, for longer than any test's messages need.
func (j job) progress(t tester) {
	for range 24 {
		for _, c := range j {
			must(t, c.p.Engine.Enter())
			err := c.p.Engine.Progress()
			c.p.Engine.Unlock()
			must(t, err)
		}
	}
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// heap returns a slice that is not on a stack.
func heap[T any](n int) []T {
	var zero T
	memory, addr := buffer.Scratch(n * int(unsafe.Sizeof(zero)))
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[addr-raw.Addr(&memory[0])])), n)
}

func regionOf[T any](s []T, t *datatype.Type) Region {
	return Region{Addr: raw.Addr(unsafe.SliceData(s)), Count: len(s), Type: t}
}

func transfer(mode Mode, b []byte, rank, tag int) *Transfer {
	return &Transfer{Mode: mode, Buffer: regionOf(b, datatype.Byte), Rank: rank, Tag: tag, Keep: b}
}

func do(c *Comm, t *Transfer) (s Status, err error) {
	err = c.Do(t, &s)
	return s, err
}

// noise returns bytes that depend on the seed.
func noise(n int, seed uint64) []byte {
	b := heap[byte](n)
	source := rand.NewPCG(seed, 1)
	var word uint64
	for i := range b {
		if i%8 == 0 {
			word = source.Uint64()
		}
		b[i] = byte(word >> (i % 8 * 8))
	}
	return b
}

func waitAll(c *Comm, requests []*Request) error {
	for _, q := range requests {
		if _, err := c.p.Wait(background, q); err != nil {
			return err
		}
	}
	return nil
}
