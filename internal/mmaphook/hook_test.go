package mmaphook

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestUnderALimitOnAddressSpace(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	program := t.TempDir() + "/program"
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./testdata")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for size, want := range map[string]string{"10": "10 MiB\n", "1000": "raise ulimit -v\n"} {
		out, _ := exec.Command("sh", "-c", `ulimit -v 300000; exec "$0" "$1"`, program, size).CombinedOutput()
		if !strings.HasSuffix(string(out), want) || strings.Count(string(out), "\n") != 1 {
			t.Errorf("%s MiB: got %q, want one line that ends in %q", size, out, want)
		}
	}
}
