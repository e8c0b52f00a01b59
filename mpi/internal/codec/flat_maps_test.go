package codec

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
)

// matchesLibrary checks a map of one entry: its encoding, and the decoding of that whole, cut short, and with each byte changed.
func matchesLibrary[M any](t *testing.T, m M) {
	t.Helper()
	c, err := For(reflect.TypeFor[M]())
	if err != nil || c.flat == nil {
		t.Fatalf("%T is not flat: %v", m, err)
	}
	data, _ := c.Encode(&m)
	if want, _ := encoder().Marshal(&m); !bytes.Equal(data, want) {
		t.Fatalf("%v is encoded as %x, want %x", m, data, want)
	}
	inputs := [][]byte{data, append(bytes.Clone(data), 0)}
	for i := range min(len(data), 20) {
		inputs = append(inputs, data[:i])
		for b := range 256 {
			inputs = append(inputs, bytes.Clone(data))
			inputs[len(inputs)-1][i] = byte(b)
		}
	}
	for _, input := range inputs {
		var got, want M
		gotErr, wantErr := c.Decode(input, &got), decoder().Unmarshal(input, &want)
		if fmt.Sprintf("%#v %v", got, gotErr) != fmt.Sprintf("%#v %v", want, wantErr) {
			t.Fatalf("%x is decoded as %#v, %v; want %#v, %v", input, got, gotErr, want, wantErr)
		}
	}
}

func TestFlatMapsMatchTheLibrary(t *testing.T) {
	type counts map[string]int
	for _, n := range []int{0, 23, 24, 255, 256, 65535, 65536, math.MaxUint32, math.MaxUint32 + 1, math.MaxInt} {
		matchesLibrary(t, counts{"a": n})
		matchesLibrary(t, map[int64]int64{int64(^n): int64(n)})
	}
	for _, x := range []float64{0, math.Copysign(0, -1), 0.1, math.Inf(-1), math.NaN()} {
		matchesLibrary(t, map[int]float64{-1: x})
	}
	for _, s := range []string{"", "\xff\x00", strings.Repeat("é", 130)} {
		matchesLibrary(t, map[string]string{s: s})
	}
	for _, list := range [][]bool{nil, {}, {true, false}} {
		matchesLibrary(t, map[string][]bool{"a": list})
	}
	matchesLibrary(t, map[int][]string{1: {"a", "", "bc"}})
	matchesLibrary(t, counts{})
	matchesLibrary(t, counts(nil))
}

func TestALargeFlatMapSurvives(t *testing.T) {
	sent := map[string]int{}
	for i := range 70000 {
		sent[fmt.Sprint(i)] = -i
	}
	c, _ := For(reflect.TypeOf(sent))
	data, _ := c.Encode(&sent)
	var got map[string]int
	if !c.flat.decode(data, &got) || !reflect.DeepEqual(got, sent) {
		t.Errorf("%d of %d entries have come", len(got), len(sent))
	}
}
