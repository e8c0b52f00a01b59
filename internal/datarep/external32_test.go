package datarep

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

func TestIntegersMustFitExternal32(t *testing.T) {
	for basic, limits := range map[*datatype.Type][2]int64{
		datatype.Long: {math.MinInt32, math.MaxInt32}, datatype.LongInt: {math.MinInt32, math.MaxInt32},
		datatype.UnsignedLong: {0, math.MaxUint32}, datatype.WChar: {0, math.MaxUint16},
	} {
		record, err := datatype.Struct([]int{1, 1}, []int{0, 8}, []*datatype.Type{datatype.Double, basic})
		if err != nil {
			t.Fatal(err)
		}
		for value, fits := range map[int64]bool{limits[0] - 1: false, limits[0]: true, limits[1]: true, limits[1] + 1: false} {
			packed := make([]byte, 32)
			binary.LittleEndian.PutUint64(packed[8:], uint64(value))
			err := ToExternal32(record, make([]byte, record.ExternalSize()), packed, 1)
			if fits && err != nil || !fits && (err == nil || fault.ClassOf(err) != fault.Conversion) {
				t.Errorf("%d as %s: %v", value, basic.Name(), err)
			}
		}
	}
}
