package mpi_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
)

func TestChangelogHasTheVersion(t *testing.T) {
	release, _, _ := strings.Cut(strings.TrimPrefix(mpi.LibraryVersion(), "Tutti "), ",")
	if text, err := os.ReadFile("../CHANGELOG.md"); err != nil || !strings.Contains(string(text), "\n## "+release+"\n") {
		t.Errorf("the changelog has no heading for %q: %v", release, err)
	}
}
