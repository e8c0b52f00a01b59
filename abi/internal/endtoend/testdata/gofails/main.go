// Gofails makes rank 1 fail in the way that its argument names, while the others wait for it.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/tutti-mpi/tutti/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		if os.Args[1] == "size" {
			fmt.Println("a world of", world.Size())
			return nil
		}
		if world.Rank() != 1 {
			return wait(world)
		}
		switch os.Args[1] {
		case "error":
			return errors.New("the mesh is tangled")
		case "panic":
			panic("the mesh is torn")
		case "goroutine":
			go panic("the mesh is lost")
			select {}
		case "abort":
			world.Abort(7)
		case "exit":
			os.Exit(0)
		case "child":
			child := exec.Command(os.Args[0], "size")
			child.Stdout = os.Stdout
			if err := child.Run(); err != nil {
				return err
			}
		case "late":
			time.Sleep(2 * time.Second)
		}
		return mpi.Barrier(world)
	})
}

func wait(world *mpi.Comm) error {
	before := cpuTime()
	err := mpi.Barrier(world)
	if used := cpuTime() - before; os.Args[1] == "late" && used > 40*time.Millisecond {
		return fmt.Errorf("waiting took %v of CPU", used)
	}
	return err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
