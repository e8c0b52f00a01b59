//go:build arm64

package reduce

var neon table

func vectorISAs() []isa { return []isa{{"NEON", &neon, &neon}} }
