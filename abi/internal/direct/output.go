package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Output is the program's array of ints, for a result that need not fill it.
type Output struct {
	Addr     uintptr
	Capacity int
	Name     string // for an error
}

func (c *Call) output(a arg, capacity int) Output {
	return Output{Addr: uintptr(a.word), Capacity: capacity}
}

// take returns as much of the array as a result of n ints fills.
func (o Output) take(n int) ([]int32, error) {
	n = min(n, o.Capacity)
	switch {
	case n == 0:
		return nil, nil
	case o.Addr == 0:
		return nil, gocall.Errorf(fault.Arg, "%s is a null pointer", o.Name)
	}
	declare(o.Addr, 4*n)
	return raw.At[[1 << 40]int32](o.Addr)[:n], nil
}

// fill stores as many of the numbers as fit.
func (o Output) fill(numbers []int) error {
	to, err := o.take(len(numbers))
	narrow(to, numbers)
	return err
}

// narrow is like copy.
func narrow(to []int32, from []int) {
	for i := range min(len(to), len(from)) {
		to[i] = int32(from[i])
	}
}

// declare tells the memory checker, if there is one, that the call will write size bytes.
//
//tutti:inline
func declare(addr uintptr, size int) {
	if program.Front.CheckAccess != 0 {
		_ = gocall.Do(func() error { // it fails only in a forked child or a signal handler, which go unchecked
			program.Declare(program.Write, addr, size)
			return nil
		})
	}
}
