package toolchain

import (
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// chooseGo runs the Makefile's script on a go command of the given release and GOTOOLCHAIN.
func chooseGo(t *testing.T, release, setting, allowUntested string) (choice, message string) {
	t.Helper()
	fake := filepath.Join(t.TempDir(), "go")
	script := `if [ "$2" = GOVERSION ]; then echo ` + release + `; else echo ` + setting + `; fi`
	if err := os.WriteFile(fake, []byte(script), 0o644); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "../../scripts/choose-go", "sh "+fake)
	cmd.Env = append(os.Environ(), "UNTESTED_GO="+allowUntested)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err, stderr.String())
	}
	return strings.TrimSpace(string(out)), stderr.String()
}

func TestMakeChoosesATestedGo(t *testing.T) {
	tested, _ := chooseGo(t, "go2.0.0", "auto", "")
	for _, c := range []struct{ release, setting, allowUntested, choice, message string }{
		{tested + "1", "local", "", "local", ""}, // another patch level
		{"go2.0.0", "local+auto", "", tested, "make uses " + tested},
		{"go2.0.0", "local", "", "", "Run GOTOOLCHAIN=" + tested},
		{"go2.0.0", "local", "yes", "local", "no direct calls"},
	} {
		choice, message := chooseGo(t, c.release, c.setting, c.allowUntested)
		if choice != c.choice || !strings.Contains(message, c.message) || c.message == "" && message != "" {
			t.Errorf("%+v: got %q, and the message %q", c, choice, message)
		}
	}
}

func TestBuildConstraintsAgreeWithMake(t *testing.T) {
	tested, _ := chooseGo(t, "go2.0.0", "auto", "")
	minor, err := strconv.Atoi(strings.Split(tested, ".")[1])
	if err != nil {
		t.Fatal(err)
	}
	for release, want := range map[int]string{minor: "tested.go", minor + 1: "untested.go"} {
		context := build.Context{Compiler: "gc"}
		for i := range release {
			context.ReleaseTags = append(context.ReleaseTags, "go1."+strconv.Itoa(i+1))
		}
		pkg, err := context.ImportDir(".", 0)
		if err != nil {
			t.Fatal(err)
		}
		if len(pkg.GoFiles) != 2 || !slices.Contains(pkg.GoFiles, want) {
			t.Errorf("Go 1.%d compiles %s, want toolchain.go and %s", release, pkg.GoFiles, want)
		}
	}
}
