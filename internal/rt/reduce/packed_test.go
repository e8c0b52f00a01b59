package reduce

import (
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

func TestPackedSizesAreTheTypes(t *testing.T) {
	for _, d := range []*datatype.Type{
		datatype.Int8, datatype.Int16, datatype.Int32, datatype.Int64, datatype.Integer16,
		datatype.Uint8, datatype.Uint16, datatype.Uint32, datatype.Uint64,
		datatype.Real2, datatype.Float, datatype.Double, datatype.LongDouble, datatype.Real16,
		datatype.Complex4, datatype.Complex8, datatype.Complex16, datatype.CLongDoubleComplex, datatype.Complex32,
		datatype.ShortInt, datatype.TwoInt, datatype.LongInt, datatype.FloatInt, datatype.DoubleInt, datatype.LongDoubleInt,
		datatype.TwoReal, datatype.TwoDoublePrecision,
	} {
		if got := packedSizes[d.Kind()]; int(got.size) != d.Size() || int(got.extent) != d.Extent() {
			t.Errorf("%s: %+v", d.Name(), got)
		}
	}
}
