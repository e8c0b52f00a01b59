package digest

import (
	"testing"
	"testing/fstest"
)

func TestOf(t *testing.T) {
	of := func(name, text string) int32 {
		return Of(fstest.MapFS{"a/first.go": {Data: []byte("const size = 8")}, name: {Data: []byte(text)}})
	}
	if of("b/b.go", "x, y int") == of("b/b.go", "y, x int") || of("b/b.go", "") == of("b/b_arm64.go", "") {
		t.Error("a change has left the digest as it was")
	}
	if of("b/b_test.go", "x") != of("b/b_test.go", "y") {
		t.Error("a test has changed the digest")
	}
}
