package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A mark, in a comment of a test program, names its line.
var mark = regexp.MustCompile(`@\w+`)

// placesIn returns a function that replaces each mark in a text by its file and line, from some sources in testdata.
func placesIn(t *testing.T, sources ...string) func(string) string {
	places := map[string]string{}
	for _, source := range sources {
		text, err := os.ReadFile("testdata/" + source)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			places[mark.FindString(line)] = fmt.Sprintf("%s:%d", filepath.Base(source), i+1)
		}
	}
	return func(text string) string {
		return mark.ReplaceAllStringFunc(text, func(name string) string {
			if places[name] == "" {
				t.Fatalf("no line of %s is marked %s", sources, name)
			}
			return places[name]
		})
	}
}
