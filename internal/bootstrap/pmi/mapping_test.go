package pmi

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestMappingsOfOtherLaunchers(t *testing.T) {
	for text, want := range map[string][]int32{
		"(vector,(0,1,5))":         {0, 0, 0, 0, 0},
		"(vector,(0,2,1))":         {0, 1, 0, 1, 0},
		"(vector,(0,2,2),(2,1,1))": {0, 0, 1, 1, 2},
		"(vector,(0,9,4))":         {0, 0, 0, 0, 1},
		"(vector,(0,0,4))":         nil,
		"(vector,(0,2))":           nil,
		"(vector,(0,-1,4))":        nil,
		"0,1,2":                    nil,
	} {
		if got, err := parseMapping(text, 5); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestMappingReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := slices.Repeat(rapid.SliceOfN(rapid.IntRange(0, 3), 1, 900).Draw(t, "nodes"), rapid.IntRange(1, 3).Draw(t, "repeats"))
		values := Mapping(nodes)
		text := values[mappingKey]
		for part := range len(values) {
			text += values[partKey+strconv.Itoa(part)]
		}
		for key, value := range values {
			if err := CheckPair(key, value); err != nil {
				t.Fatal(err)
			}
		}
		got, err := parseMapping(text, len(nodes))
		if err != nil || !slices.EqualFunc(got, nodes, func(a int32, b int) bool { return int(a) == b }) {
			t.Fatalf("%s reads as %v, %v", text, got, err)
		}
	})
}

func FuzzMapping(f *testing.F) {
	f.Add("(vector,(0,2,2),(2,1,1))")
	f.Fuzz(func(t *testing.T, text string) {
		if nodes, err := parseMapping(text, 7); err == nil && (len(nodes) != 7 || slices.Min(nodes) < 0) {
			t.Errorf("%q reads as %v", text, nodes)
		}
	})
}
