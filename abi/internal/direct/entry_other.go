//go:build !amd64 || go1.27

package direct

var _ = call

// Calls returns 0. Direct calls lean on Go's internal calling convention, so
// they are made only where they have been tested.
func Calls(bool) uintptr { return 0 }

// Queries returns 0 too.
func Queries() uintptr { return 0 }
