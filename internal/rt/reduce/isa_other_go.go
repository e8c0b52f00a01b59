//go:build !(amd64 || arm64)

package reduce

func vectorISAs() []isa { return nil }
