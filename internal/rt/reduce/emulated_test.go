package reduce

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestOtherProcessors runs this package's tests under qemu-user, and checks which instruction sets they used.
func TestOtherProcessors(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	for _, c := range []struct{ arch, qemu, cpu, tests, best string }{
		{"arm64", "qemu-aarch64-static", "cortex-a53", ".", "NEON"},
		// qemu does not choose between two NaNs as x86 does, so these show only that no instruction set is used in error.
		{"amd64", "qemu-x86_64-static", "Haswell", "TestIntegers", "AVX2"},
		{"amd64", "qemu-x86_64-static", "Nehalem", "TestIntegers", "portable"},
	} {
		t.Run(c.cpu, func(t *testing.T) {
			qemu, err := exec.LookPath(filepath.Join(os.Getenv("TEST_TOOLS"), "debian/usr/bin", c.qemu))
			if err != nil && os.Getenv("CI") == "true" {
				t.Fatal(err)
			} else if err != nil {
				t.Skipf("make test fetches qemu: %v", err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, "go", "test", "-v", "-count=1", "-run", c.tests, "-skip", "TestOtherProcessors", "-exec", "'"+qemu+"'")
			cmd.Env, cmd.WaitDelay = append(os.Environ(), "GOARCH="+c.arch, "CGO_ENABLED=0", "QEMU_CPU="+c.cpu), time.Second
			out, err := cmd.CombinedOutput()
			if _, after, _ := strings.Cut(string(out), "TestIntegers/"); err != nil || !strings.HasPrefix(after, c.best) {
				t.Errorf("want a pass that starts with %s, got %v:\n%s", c.best, err, out)
			}
		})
	}
}
