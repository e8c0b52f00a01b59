package api

import (
	"strings"
	"testing"
)

func TestWhatCannotBeConvertedIsRefused(t *testing.T) {
	for _, ctype := range []string{"int", "void *", "MPI_New_function *"} {
		p := Param{Name: "novelty", Kind: &Kind{Name: "new", C: ctype}}
		if _, err := p.Conversion(); err == nil || !strings.Contains(err.Error(), `"new"`) {
			t.Errorf("a new kind of type %s: %v", ctype, err)
		}
	}
	if c, err := (Param{Kind: &Kind{Name: "new", C: "MPI_Win"}}).Conversion(); err != nil || c.Family != "win" {
		t.Errorf("a new kind of handle: %v, %v", c, err)
	}
	if _, err := Standard.Families([]Constant{{Name: "MPI_NEW", Type: "int", MPICH: "1", Standard: "2"}}); err == nil {
		t.Error("a constant that differs is in no family, and was accepted")
	}
}
