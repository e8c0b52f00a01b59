//go:build !amd64 || go1.27

package direct

var _ = call

// Entry returns 0. Direct calls lean on Go's internal calling convention, so
// they are made only where they have been tested.
func Entry(bool) uintptr { return 0 }
