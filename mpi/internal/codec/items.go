package codec

import (
	"encoding/binary"
	"math"
)

// item writes and reads the CBOR of a flat map's keys, or of its values.
type item[T any] struct {
	write func(data []byte, v T) []byte
	read  func(data []byte) (v T, rest []byte, ok bool)
}

var text = item[string]{
	func(data []byte, v string) []byte { return append(appendHead(data, majorText, uint64(len(v))), v...) },
	func(data []byte) (string, []byte, bool) {
		major, length, rest := readHead(data)
		if major != majorText || length > uint64(len(rest)) {
			return "", nil, false
		}
		return string(rest[:length]), rest[length:], true
	},
}

var float = item[float64]{
	func(data []byte, v float64) []byte {
		return binary.BigEndian.AppendUint64(append(data, double), math.Float64bits(v))
	},
	func(data []byte) (float64, []byte, bool) {
		if len(data) < 9 || data[0] != double {
			return 0, nil, false
		}
		return math.Float64frombits(binary.BigEndian.Uint64(data[1:])), data[9:], true
	},
}

var boolean = item[bool]{
	func(data []byte, v bool) []byte {
		if v {
			return append(data, simpleTrue)
		}
		return append(data, simpleFalse)
	},
	func(data []byte) (bool, []byte, bool) {
		if len(data) == 0 {
			return false, nil, false
		}
		return data[0] == simpleTrue, data[1:], data[0] == simpleTrue || data[0] == simpleFalse
	},
}

func sliceOf[T any](element item[T]) item[[]T] {
	return item[[]T]{
		func(data []byte, all []T) []byte {
			if all == nil {
				return append(data, null)
			}
			data = appendHead(data, majorArray, uint64(len(all)))
			for _, v := range all {
				data = element.write(data, v)
			}
			return data
		},
		func(data []byte) ([]T, []byte, bool) {
			if len(data) > 0 && data[0] == null {
				return nil, data[1:], true
			}
			major, length, rest := readHead(data)
			if major != majorArray || length > uint64(len(rest)) {
				return nil, nil, false
			}
			all, ok := make([]T, length), true
			for i := 0; i < len(all) && ok; i++ {
				all[i], rest, ok = element.read(rest)
			}
			return all, rest, ok
		},
	}
}

func integer[T int | int64]() item[T] {
	return item[T]{
		func(data []byte, v T) []byte {
			if v < 0 {
				return appendHead(data, majorNegative, uint64(^v))
			}
			return appendHead(data, majorUnsigned, uint64(v))
		},
		func(data []byte) (T, []byte, bool) {
			major, n, rest := readHead(data)
			if major == majorNegative {
				return ^T(n), rest, n <= math.MaxInt64
			}
			return T(n), rest, major == majorUnsigned && n <= math.MaxInt64
		},
	}
}

// An item starts with a major type in three bits. The other five are a number below 24, or say that one follows in 1, 2, 4 or 8 bytes.
const (
	majorUnsigned = 0 << 5
	majorNegative = 1 << 5
	majorText     = 3 << 5
	majorArray    = 4 << 5
	majorMap      = 5 << 5
	simpleFalse   = 7<<5 | 20
	simpleTrue    = 7<<5 | 21
	null          = 7<<5 | 22
	double        = 7<<5 | 27
	noMajor       = 0xff
)

func appendHead(data []byte, major byte, n uint64) []byte {
	switch {
	case n < 24:
		return append(data, major|byte(n))
	case n <= math.MaxUint8:
		return append(data, major|24, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(data, major|25), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(data, major|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(data, major|27), n)
}

// readHead undoes appendHead, or returns noMajor.
func readHead(data []byte) (major byte, n uint64, rest []byte) {
	if len(data) == 0 {
		return noMajor, 0, nil
	}
	major, low := data[0]&^31, data[0]&31
	if low < 24 {
		return major, uint64(low), data[1:]
	}
	size := 1 << (low - 24)
	if size > 8 || size >= len(data) {
		return noMajor, 0, nil
	}
	for _, b := range data[1 : 1+size] {
		n = n<<8 | uint64(b)
	}
	return major, n, data[1+size:]
}
