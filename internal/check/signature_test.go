package check

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// drawType returns a type and, spelled out, its basic elements.
func drawType(t *rapid.T, depth int) (*datatype.Type, []*datatype.Type) {
	var made *datatype.Type
	var flat []*datatype.Type
	var err error
	switch small := rapid.IntRange(0, 3); rapid.IntRange(0, min(3, 1+2*depth)).Draw(t, "constructor") {
	case 0:
		made = rapid.SampledFrom([]*datatype.Type{datatype.Int, datatype.Float, datatype.Double}).Draw(t, "basic")
		return made, []*datatype.Type{made}
	case 1:
		return datatype.DoubleInt, []*datatype.Type{datatype.Double, datatype.Int}
	case 2:
		inner, elements := drawType(t, depth-1)
		count, length := small.Draw(t, "count"), small.Draw(t, "length")
		made, err = datatype.Vector(count, length, 5, inner)
		flat = slices.Repeat(elements, count*length)
	default:
		lengths := rapid.SliceOfN(small, 0, 3).Draw(t, "lengths")
		var types []*datatype.Type
		for _, length := range lengths {
			inner, elements := drawType(t, depth-1)
			types, flat = append(types, inner), append(flat, slices.Repeat(elements, length)...)
		}
		made, err = datatype.Struct(lengths, make([]int, len(lengths)), types)
	}
	if err != nil {
		t.Fatal(err)
	}
	return made, flat
}

func spelled(elements []*datatype.Type) (s Signature) {
	for _, element := range elements {
		s = s.then(basic(element))
	}
	return s
}

func TestSignatureIsThatOfTheElements(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		made, elements := drawType(t, 3)
		count := rapid.IntRange(0, 5).Draw(t, "count")
		elements = slices.Repeat(elements, count)
		if got, want := Of(count, made), spelled(elements); got.Digest != want.Digest || got.String() != want.String() {
			t.Fatalf("got %v %+v, want %v %+v", got, got.Digest, want, want.Digest)
		}
		if len(elements) == 0 {
			return
		}
		start := elements[:rapid.IntRange(1, len(elements)).Draw(t, "sent")]
		if !Accepts(made, spelled(start).Digest) {
			t.Fatalf("its first %d elements are refused", len(start))
		}
		start[rapid.IntRange(0, len(start)-1).Draw(t, "changed")] = datatype.Unsigned
		if Accepts(made, spelled(start).Digest) {
			t.Fatal("a message with another element is accepted")
		}
	})
}

func TestWhichBasicTypesMatch(t *testing.T) {
	for _, c := range []struct {
		sent, expected *datatype.Type
		match          bool
	}{
		{datatype.Int, datatype.Integer, true}, {datatype.Long, datatype.Int64, true}, {datatype.Double, datatype.Real8, true},
		{datatype.Char, datatype.Character, true}, {datatype.Char, datatype.Uint8, true}, {datatype.CBool, datatype.CxxBool, true},
		{datatype.Byte, datatype.Double, true}, {datatype.Double, datatype.Packed, true},
		{datatype.Int, datatype.Unsigned, false}, {datatype.Int, datatype.Long, false}, {datatype.Long, datatype.Double, false},
		{datatype.Logical, datatype.Integer, false}, {datatype.CBool, datatype.Char, false}, {datatype.Char, datatype.Int, false},
		{datatype.Complex, datatype.Real, false}, {datatype.WChar, datatype.Int, false},
	} {
		if got := Accepts(c.expected, Of(1<<40, c.sent).Digest); got != c.match {
			t.Errorf("%s into %s: got %v", c.sent.Name(), c.expected.Name(), got)
		}
	}
}
