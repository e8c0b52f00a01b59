package endtoend

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// buildChanged builds a Go program from a source tree in which one file has other text.
func buildChanged(t *testing.T, pkg, file, text, changed string) string {
	folder := t.TempDir()
	file, err := filepath.Abs(file)
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(file)
	if err != nil || !strings.Contains(string(source), text) {
		t.Fatalf("%s lacks %q: %v", file, text, err)
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{file: folder + "/changed.go"}})
	for name, content := range map[string]string{"changed.go": strings.Replace(string(source), text, changed, 1), "overlay.json": string(overlay)} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if r := execute(10*deadline, nil, "go", "build", "-overlay", folder+"/overlay.json", "-o", folder+"/program", pkg); r.status != 0 {
		t.Fatal(r)
	}
	return folder + "/program"
}

func TestOtherBuildsAreRefused(t *testing.T) {
	other := buildChanged(t, "../../../examples/pi", "../../../internal/transport/shm/shm.go", "EngineOffset = 64 << 10", "EngineOffset = 128 << 10")
	own := compile(t, "hello.c")
	for _, transports := range []string{"auto", "tcp"} {
		for _, programs := range [][2]string{{own, other}, {other, own}} {
			r := isolated(t, nil, mpirun, "--transports", transports, "-n", "1", programs[0], ":", "-n", "1", programs[1])
			if r.status <= 0 || !strings.Contains(r.stderr, "another version of Tutti") {
				t.Errorf("%s, %q: %v", transports, programs, r)
			}
		}
	}
	r := execute(deadline, nil, mpirun, "-n", "2", other)
	if r.status != 0 || strings.Count(r.stderr, "another version of Tutti than mpirun") != 1 {
		t.Errorf("under another version's launcher: %v", r)
	}
}
