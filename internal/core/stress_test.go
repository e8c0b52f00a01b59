package core

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/settings"
)

var stressFor = flag.Duration("stress", 3*time.Second, "how long the stress test runs")

// Goroutines on every rank pass messages round a ring, with random pauses that
// make their peers spin, yield and sleep, while the collector runs without a break. No
// wait has a time-out of its own, so a lost message or wake-up stops the job.
func TestStress(t *testing.T) {
	if testing.Short() {
		t.Skip("runs for as long as -stress says")
	}
	ctx, stop := context.WithTimeout(background, *stressFor)
	var collector sync.WaitGroup
	defer collector.Wait()
	defer stop()
	collector.Go(func() {
		for ctx.Err() == nil {
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
	})
	for ctx.Err() == nil && !t.Failed() {
		seed := rand.Uint64()
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			shape := rand.New(rand.NewPCG(seed, 0))
			values := settings.Defaults()
			values.SingleCopy = shape.IntN(2) == 0
			values.UnexpectedLimit >>= shape.IntN(14)
			threads := 1 + shape.IntN(4)
			ranks := []int{2, 1 + shape.IntN(9)}[shape.IntN(2)] // few enough to spin, or not
			openJob(t, ranks, values, time.Minute).run(t, func(world *Comm) error {
				errs := make([]error, threads)
				var running sync.WaitGroup
				for thread := range threads {
					c, err := world.Dup(0)
					errs[thread] = err
					if err == nil {
						running.Go(func() {
							errs[thread] = stressThread(c, seed+uint64(thread))
							if errs[thread] != nil {
								c.p.Halt(errs[thread])
							}
						})
					}
				}
				running.Wait()
				return errors.Join(errs...)
			})
		})
	}
}

func pause() {
	switch rand.IntN(16) {
	case 0:
		time.Sleep(time.Duration(rand.IntN(300)) * time.Microsecond)
	case 1: // about as long as a waiter stays awake
		for end := time.Now().Add(time.Duration(rand.IntN(100)) * time.Microsecond); time.Now().Before(end); {
			runtime.Gosched()
		}
	}
}

func stressThread(c *Comm, seed uint64) error {
	shared := rand.New(rand.NewPCG(seed, 1))
	for round := range 40 {
		distance, size := shared.IntN(c.Size()), shared.IntN(1<<shared.IntN(22))
		burst := 1 + shared.IntN(min(1<<shared.IntN(10), 1+(1<<19)/(size+1)))
		to, from := (c.Rank+distance)%c.Size(), (c.Rank+c.Size()-distance)%c.Size()
		message := func(source, i int) []byte { return noise(size, seed+uint64(round<<20+i<<8+source)) }
		var sends []*Request
		for i := range burst {
			q, err := c.Start(transfer([]Mode{Standard, Standard, Synchronous}[rand.IntN(3)], message(c.Rank, i), to, round))
			sends = append(sends, &q)
			if err != nil {
				return err
			}
		}
		for i := range burst {
			if i < 4 {
				pause()
			}
			got := heap[byte](size)
			if err := receiveSomehow(c, got, from, round); err != nil {
				return err
			}
			if !bytes.Equal(got, message(from, i)) {
				return fmt.Errorf("round %d: message %d from rank %d is wrong", round, i, from)
			}
		}
		if err := waitAll(c, sends); err != nil {
			return err
		}
		pause()
		if shared.IntN(3) == 0 {
			sum := heap[int64](1 + size/64)
			sum[len(sum)-1] = int64(round)
			r := regionOf(sum, datatype.Int64)
			err := c.Collective(&Arguments{Kind: plan.Allreduce, Send: Region{Addr: InPlace, Type: r.Type}, Recv: r, Op: Op{Predefined: reduce.Sum}})
			if err != nil || sum[len(sum)-1] != int64(round*c.Size()) {
				return errors.Join(err, fmt.Errorf("round %d: wrong sum", round))
			}
		}
	}
	return nil
}

func receiveSomehow(c *Comm, buffer []byte, from, tag int) error {
	t := transfer(Receive, buffer, []int{from, AnySource}[rand.IntN(2)], tag)
	way := rand.IntN(4)
	if way == 0 {
		_, err := do(c, t)
		return err
	}
	if way == 1 {
		if _, err := c.Probe(background, Probe{Source: t.Rank, Tag: tag, Block: true}); err != nil {
			return err
		}
	}
	q, err := c.Start(t)
	if err != nil {
		return err
	}
	if way == 2 { // a wait that gives up must pass the doorbell on
		ctx, stop := context.WithTimeout(background, time.Duration(rand.IntN(200))*time.Microsecond)
		defer stop()
		if _, err := c.p.Wait(ctx, &q); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	if err := c.p.Await(background, func() bool { return !q.Pending() }); err != nil {
		return err
	}
	_, _, err = c.p.Test(&q, false)
	return err
}
