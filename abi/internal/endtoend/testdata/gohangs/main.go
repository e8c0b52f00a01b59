// Gohangs seems stuck until the lock on the file that it is given is released.
package main

import (
	"fmt"
	"os"
	"syscall"

	"github.com/tutti-mpi/tutti/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		gate, err := os.Open(os.Args[1])
		if err != nil {
			return err
		}
		defer fmt.Println("ok", world.Rank())
		if world.Rank() == 0 {
			go func() {
				if syscall.Flock(int(gate.Fd()), syscall.LOCK_SH) != nil || mpi.Send(world, []int32{1}, 0, 7) != nil {
					os.Exit(1)
				}
			}()
			if _, err := mpi.Recv(world, make([]int32, 1), 0, 7); err != nil { // @recv
				return err
			}
		}
		_, err = world.Dup() // @dup
		return err
	})
}
