package main

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for _, output := range outputs {
		want, err := generator.Text(output)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile("../../" + output); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is not current (%v): run make generate", output, err)
		}
	}
}
