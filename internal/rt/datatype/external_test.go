package datatype

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/tutti-mpi/tutti/internal/fault"
)

func TestIntegersMustFitExternal32(t *testing.T) {
	for basic, limits := range map[*Type][2]int64{
		Long: {math.MinInt32, math.MaxInt32}, LongInt: {math.MinInt32, math.MaxInt32},
		UnsignedLong: {0, math.MaxUint32}, WChar: {0, math.MaxUint16},
	} {
		record := must(Struct([]int{1, 1}, []int{0, 8}, []*Type{Double, basic}))
		for value, fits := range map[int64]bool{limits[0] - 1: false, limits[0]: true, limits[1]: true, limits[1] + 1: false} {
			packed := make([]byte, 32)
			binary.LittleEndian.PutUint64(packed[8:], uint64(value))
			err := record.ToExternal(make([]byte, record.ExternalSize()), packed, 1)
			if fits && err != nil || !fits && (err == nil || fault.ClassOf(err) != fault.Conversion) {
				t.Errorf("%d as %s: %v", value, basic.Name(), err)
			}
		}
	}
}
