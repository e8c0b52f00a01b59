package measure

import (
	"slices"
	"strings"
	"time"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Config says what to measure, and for how long.
type Config struct {
	Ops        []string      `json:"ops"`
	Min        int           `json:"min_bytes"`
	Max        int           `json:"max_bytes"`
	Step       int           `json:"step"` // the factor between sizes
	Repeats    int           `json:"repeats"`
	Batch      time.Duration `json:"batch_ns"`
	Algorithms bool          `json:"algorithms"`
}

// Defaults returns the configuration of a bare tutti bench.
func Defaults() Config {
	c := Config{Min: 1, Max: 4 << 20, Step: 4, Repeats: 5, Batch: 3 * time.Millisecond, Algorithms: true}
	for _, op := range operations {
		c.Ops = append(c.Ops, op.family())
	}
	c.Ops = slices.Compact(c.Ops)
	return c
}

// Check returns an error, in terms of the command's flags, for a configuration that cannot be run.
func (c Config) Check() error {
	known := Defaults().Ops
	for _, name := range c.Ops {
		if !slices.Contains(known, name) {
			return fault.New(fault.Arg, "--ops names %q: want any of %s", name, strings.Join(known, ","))
		}
	}
	switch {
	case len(c.Ops) == 0:
		return fault.New(fault.Arg, "--ops names no operation")
	case c.Min < 1 || c.Min > c.Max:
		return fault.New(fault.Arg, "--min is %d bytes and --max is %d: want 1 <= min <= max", c.Min, c.Max)
	case c.Step < 2:
		return fault.New(fault.Arg, "--step is %d: want a factor of at least 2", c.Step)
	case c.Repeats < 1:
		return fault.New(fault.Arg, "--repeats is %d: want at least 1", c.Repeats)
	case c.Batch <= 0:
		return fault.New(fault.Arg, "--time is %v: want a time above zero, such as 10ms", c.Batch)
	}
	return nil
}

// sizes returns the message sizes to measure. The last is always Max.
func (c Config) sizes() []int {
	sizes := []int{c.Min}
	for size := c.Min; size <= c.Max/c.Step; {
		size *= c.Step
		sizes = append(sizes, size)
	}
	return slices.Compact(append(sizes, c.Max))
}
