// Gowatchdogs waits for ever, while the timer or input that its argument names is about to end the job with status 42.
package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tutti-mpi/tutti/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		save := func() { os.Exit(42) }
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGUSR1)
		go func() {
			<-signals
			save()
		}()
		time.AfterFunc(time.Hour, save).Stop()
		switch os.Args[1] {
		case "timer":
			time.AfterFunc(5*time.Second, save)
		case "input":
			if err := syscall.SetNonblock(0, true); err != nil { // so that no thread waits in the read
				return err
			}
			go func() {
				_, _ = os.NewFile(0, "input").Read(make([]byte, 1))
				save()
			}()
		}
		_, err := mpi.Recv(world, make([]int32, 1), world.Rank(), 0)
		return err
	})
}
