package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// fakeRank stands in for an MPI program. Each argument is a step, STEP or
// STEP=VALUE, which a leading "R:" keeps to rank R.
func fakeRank() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	me := os.Getenv(pmi.RankVariable)
	var c *pmi.Client
	for _, step := range os.Args[1:] {
		step, value, _ := strings.Cut(step, "=")
		if only, rest, found := strings.Cut(step, ":"); found {
			step = rest
			if only != me {
				continue
			}
		}
		number, _ := strconv.Atoi(value)
		switch step {
		case "init":
			getenv, err := pmi.Reattach(os.Getenv)
			check(err)
			c, err = pmi.Connect(getenv)
			check(err)
			pmi.HideFromChildren(os.Getenv)
			if c != nil {
				check(c.Put("from"+me, me))
				check(c.Fence())
			}
		case "hello":
			if c == nil {
				fmt.Println("alone")
				break
			}
			next, err := c.Get("from" + strconv.Itoa((c.Rank()+1)%c.Size()))
			check(err)
			app, err := c.AppNum()
			check(err)
			fmt.Printf("rank %d of %d, program %d, next %s\n", c.Rank(), c.Size(), app, next)
		case "nodes":
			nodes, err := c.Nodes()
			check(err)
			fmt.Println("nodes", nodes)
		case "barrier":
			check(c.Fence())
		case "finalize":
			check(c.Finalize())
		case "abort": // the exit status differs, to tell which of the two counted
			c.Abort(number)
			os.Exit(99)
		case "exit":
			os.Exit(number)
		case "sleep":
			time.Sleep(time.Duration(number) * time.Millisecond)
		case "hang":
			time.Sleep(5 * time.Minute)
		case "system":
			child := exec.Command("sh", "-c", value)
			child.Stdout, child.Stderr = os.Stdout, os.Stderr
			check(child.Run())
		case "segfault": // Go would catch its own
			check(syscall.Exec("/bin/sh", []string{"sh", "-c", "ulimit -c 0; kill -SEGV $$"}, nil))
		default:
			log.Fatalf("unknown step %q", step)
		}
	}
}
