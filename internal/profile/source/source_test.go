package source

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// The program prints a return address, and stays until its input ends.
const program = `#include <stdio.h>
__attribute__((noinline)) void tell(void) { printf("%p\n", __builtin_return_address(0)); }
int main(void) {
	tell();
	fflush(stdout);
	return getchar() != EOF;
}
`

func TestFind(t *testing.T) {
	for flags, want := range map[string]string{
		"-g":            `^my solver\.c:4$`,
		"-g -O2":        `^my solver\.c:4$`,
		"-g -no-pie":    `^my solver\.c:4$`,
		"-gdwarf-4 -gz": `^my solver\.c:4$`,
		"-O2":           `^main$`,
		"-s":            `^my solver\+0x[0-9a-f]+$`,
	} {
		t.Run(flags, func(t *testing.T) {
			m, addr := run(t, strings.Fields(flags))
			if got := new(Finder).Find(m, addr).String(); !m.Has(addr) || !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("got %q, want %s", got, want)
			}
		})
	}
}

// run returns the map of a process that has ended since, and its return address.
func run(t *testing.T, flags []string) (m Map, addr uintptr) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	file := filepath.Join(t.TempDir(), "my solver")
	if err := os.WriteFile(file+".c", []byte(program), 0o644); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(ctx, "cc", append(flags, "-o", file, file+".c")...).CombinedOutput(); err != nil {
		t.Fatalf("cc: %v\n%s", err, out)
	}
	cmd := exec.CommandContext(ctx, file)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, err := fmt.Fscanf(out, "0x%x", &addr)
	m = MapOf(cmd.Process.Pid)
	in.Close()
	if cmd.Wait() != nil || err != nil {
		t.Fatalf("the program ended with %v, and its address with %v", cmd.ProcessState, err)
	}
	return m, addr
}

func TestWhatIsNotToBeFound(t *testing.T) {
	for _, m := range []Map{MapOf(-1), MapOf(os.Getpid())} {
		if got := new(Finder).Find(m, 8).String(); m.Has(8) || got != "an unknown place" {
			t.Errorf("got %q", got)
		}
	}
	if got := new(Finder).Find(Map{{Start: 0x1000, End: 0x2000, Offset: 0x3000, Path: "/no/such (deleted)"}}, 0x1011).String(); got != "such (deleted)+0x3010" {
		t.Errorf("got %q", got)
	}
}
