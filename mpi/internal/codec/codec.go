// Package codec encodes Go values that hold pointers, as CBOR (RFC 8949). Its job is to refuse
// what the encoder would drop or change without a word, so that a value arrives as it was sent.
package codec

import (
	"math"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// maxDepth is the deepest nesting that the decoder takes.
const maxDepth = math.MaxUint16

// The options are constant and valid, so making the modes cannot fail. The decoder's limits are
// meant for strangers' data, and are lifted.
var (
	encoder = sync.OnceValue(func() cbor.EncMode {
		mode, _ := cbor.EncOptions{NaNConvert: cbor.NaNConvertNone, InfConvert: cbor.InfConvertNone, Time: cbor.TimeRFC3339Nano}.EncMode()
		return mode
	})
	decoder = sync.OnceValue(func() cbor.DecMode {
		mode, _ := cbor.DecOptions{
			MaxNestedLevels: maxDepth, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
			FieldNameMatching: cbor.FieldNameMatchingCaseSensitive, ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		}.DecMode()
		return mode
	})
)

// Codec encodes the values of one type.
type Codec struct {
	recursive bool     // a value may have a cycle
	flat      *flatMap // or nil
}

// For returns the codec of a type, or an error that says which part of it cannot be encoded.
func For(t reflect.Type) (Codec, error) {
	c := typeCheck{open: map[reflect.Type]bool{}}
	err := c.check(t, "")
	return Codec{c.recursive, flatMapFor(t)}, err
}

// Encode returns the encoding of what pointer points to.
func (c Codec) Encode(pointer any) ([]byte, error) {
	if c.flat != nil {
		if data, done := c.flat.encode(pointer); done {
			return data, nil
		}
	}
	if c.recursive {
		if err := (path{}).checkCycles(reflect.ValueOf(pointer), 0); err != nil {
			return nil, err
		}
	}
	return encoder().Marshal(pointer)
}

// Decode undoes Encode. pointer points to a zero value of the codec's type.
func (c Codec) Decode(data []byte, pointer any) error {
	if c.flat != nil && c.flat.decode(data, pointer) {
		return nil
	}
	return decoder().Unmarshal(data, pointer)
}
