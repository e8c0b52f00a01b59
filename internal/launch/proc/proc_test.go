package proc

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFindProgram(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for path, mode := range map[string]os.FileMode{"bin/both": 0o700, "work/both": 0o700, "work/inner": 0o700, "outer": 0o700, "text": 0o600} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, mode)); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"both": "/bin/both", "./both": "/work/./both", "inner": "/work/inner", "outer": "/outer"} {
		if got, err := FindProgram(name, here+"/work", here+"/bin"); got != here+want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, here+want)
		}
	}
	for name, want := range map[string]int{"absent": StatusNotFound, "text": StatusCannotRun, "bin": StatusCannotRun} {
		if _, err := FindProgram(name, "", ""); err == nil || StatusOf(err) != want {
			t.Errorf("%s: got %v, want status %d", name, err, want)
		}
	}
}

func TestChildFilesKeepsWhatWasPassedIn(t *testing.T) {
	passed, err := unix.Open(os.DevNull, unix.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(passed)
	if files := ChildFiles(passed); len(files) <= passed+1 || files[passed] != uintptr(passed) || files[len(files)-1] != Closed {
		t.Errorf("with %d open: %v", passed, files)
	}
}
