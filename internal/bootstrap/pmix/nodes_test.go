//go:build pmix && cgo

package pmix

import (
	"slices"
	"strings"
	"testing"
)

func TestNodesFrom(t *testing.T) {
	for lists, want := range map[string][]int32{
		"0,1,2":     {0, 0, 0},
		"1;;2,0":    {2, 0, 2},
		"":          nil,
		"0,1":       nil,
		"0,1,2;2":   nil,
		"0,1,2,3":   nil,
		"0,1,2;-1":  nil,
		"0,1,2;3-4": nil,
	} {
		if got := nodesFrom(strings.Split(lists, ";"), 3); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", lists, got, want)
		}
	}
}
