package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// runChecked runs body on two checked ranks and finalizes them. It returns the first finding, or else any error.
func runChecked(t *testing.T, body func(c *core.Comm) error) error {
	values := settings.Defaults()
	values.Check = true
	job, err := core.OpenLocal(2, values)
	if err != nil {
		t.Fatal(err)
	}
	halt := func(cause error) {
		for _, p := range job {
			p.Halt(cause)
		}
	}
	defer time.AfterFunc(time.Minute, func() { halt(errors.New("stuck at the deadline")) }).Stop()
	errs := make([]error, len(job))
	var ranks sync.WaitGroup
	for rank, p := range job {
		Attach(p, Binding{Name: func(string) string { return "MPI_Call" }})
		ranks.Go(func() {
			session := p.NewWorld()
			errs[rank] = body(session.World)
			if errs[rank] == nil {
				errs[rank] = session.Finalize(0)
			}
			if errs[rank] != nil {
				halt(errs[rank])
			}
		})
	}
	ranks.Wait()
	for _, p := range job {
		p.Close()
	}
	return cmp.Or(Finding(job[0]), Finding(job[1]), errs[0], errs[1])
}

// message returns a transfer of one element to or from the other rank, and its memory.
func message(c *core.Comm, mode core.Mode, t *datatype.Type) (*core.Transfer, []int64) {
	word, region := core.HeapWords(1)
	region.Type = t
	return &core.Transfer{Mode: mode, Buffer: region, Rank: 1 - c.Rank, Keep: word}, word
}

// oneWay returns rank 0's send or rank 1's receive.
func oneWay(c *core.Comm, t *datatype.Type) (*core.Transfer, []int64) {
	return message(c, []core.Mode{core.Standard, core.Receive}[c.Rank], t)
}

func wait(c *core.Comm, q core.Request, err error) error {
	if err == nil {
		_, err = c.Process().Wait(context.Background(), &q)
	}
	return err
}

func allreduce(c *core.Comm, op reduce.Op) error {
	word, region := core.HeapWords(1)
	a := core.Arguments{Kind: plan.Allreduce, Send: region, Recv: region, Op: core.Op{Predefined: op}}
	a.Send.Addr = core.InPlace
	q, err := c.StartCollective(&a, core.Nonblocking, core.Kept{word})
	return wait(c, q, err)
}

func TestFindings(t *testing.T) {
	for want, body := range map[string]func(c *core.Comm) error{
		"differ in their types": func(c *core.Comm) error {
			transfer, _ := oneWay(c, []*datatype.Type{datatype.Int64, datatype.Double}[c.Rank])
			return c.Do(transfer, new(core.Status))
		},
		"a send buffer was changed": func(c *core.Comm) error {
			transfer, word := oneWay(c, datatype.Int64)
			if c.Rank == 1 {
				return cmp.Or(c.Barrier(0), c.Do(transfer, new(core.Status)))
			}
			q, err := c.Start(transfer)
			word[0]++
			return wait(c, q, cmp.Or(err, c.Barrier(0)))
		},
		"never completed": func(c *core.Comm) error {
			transfer, _ := message(c, core.Receive, datatype.Int64)
			_, err := c.Start(transfer)
			return err
		},
		neverReceived: func(c *core.Comm) error {
			transfer, _ := message(c, core.Standard, datatype.Int64)
			q, err := c.Start(transfer)
			return cmp.Or(err, c.Process().Free(&q))
		},
		"disagree about the operation": func(c *core.Comm) error {
			return allreduce(c, []reduce.Op{reduce.Sum, reduce.Max}[c.Rank])
		},
		"disagree about the root": func(c *core.Comm) error {
			word, region := core.HeapWords(1)
			defer runtime.KeepAlive(word)
			return c.Collective(&core.Arguments{Kind: plan.Bcast, Recv: region, Root: c.Rank})
		},
		"call different collectives": func(c *core.Comm) error {
			if c.Rank == 0 {
				return c.Barrier(0)
			}
			return allreduce(c, reduce.Sum)
		},
	} {
		t.Run(want, func(t *testing.T) {
			if err := runChecked(t, body); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestCorrectProgramHasNoFinding(t *testing.T) {
	err := runChecked(t, func(c *core.Comm) error {
		send, out := message(c, core.Standard, datatype.Int64)
		receive, in := message(c, core.Receive, datatype.Int64)
		out[0] = int64(c.Rank + 1)
		var status core.Status
		err := c.Exchange(send, receive, false, &status)
		if err != nil || in[0] != int64(2-c.Rank) || status.Bytes != 8 {
			return fmt.Errorf("the exchange gave %d, %+v: %w", in[0], status, err)
		}
		q, err := c.StartExchange(send, receive, false)
		if err := cmp.Or(wait(c, q, err), allreduce(c, reduce.Sum)); err != nil {
			return err
		}
		if c.Rank == 0 {
			return c.Do(send, new(core.Status))
		}
		found, err := c.Probe(context.Background(), core.Probe{Block: true, Match: true})
		err = cmp.Or(err, c.Process().StartMatched(&found.Message, receive.Buffer, in))
		return wait(c, found.Message, err)
	})
	if err != nil {
		t.Error(err)
	}
}
