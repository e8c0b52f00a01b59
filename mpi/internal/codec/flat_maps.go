package codec

import (
	"cmp"
	"reflect"
)

// The library reflects on each entry of a map, which is most of the time that one takes from rank to rank. So maps from
// strings or integers to the commonest basic types, or to slices of those, are written and read here, as the same CBOR.
// Anything unusual is left to the library.

// flatMap converts the maps of one type, given a pointer to one. Its functions report false for what they leave.
type flatMap struct {
	encode func(pointer any) ([]byte, bool)
	decode func(data []byte, pointer any) bool
}

// flatMapFor returns nil for any other type.
func flatMapFor(t reflect.Type) *flatMap {
	if t.Kind() != reflect.Map || encodesItself(t) {
		return nil
	}
	switch t.Key() {
	case reflect.TypeFor[string]():
		return flatMapFrom(text, t.Elem())
	case reflect.TypeFor[int]():
		return flatMapFrom(integer[int](), t.Elem())
	case reflect.TypeFor[int64]():
		return flatMapFrom(integer[int64](), t.Elem())
	}
	return nil
}

func flatMapFrom[K comparable](key item[K], values reflect.Type) *flatMap {
	return cmp.Or(
		flatMapTo(key, text, values), flatMapTo(key, boolean, values), flatMapTo(key, float, values),
		flatMapTo(key, integer[int](), values), flatMapTo(key, integer[int64](), values))
}

// flatMapTo returns nil unless the values are of type V, or slices of it.
func flatMapTo[K comparable, V any](key item[K], value item[V], values reflect.Type) *flatMap {
	switch values {
	case reflect.TypeFor[V]():
		return newFlatMap(key, value)
	case reflect.TypeFor[[]V]():
		return newFlatMap(key, sliceOf(value))
	}
	return nil
}

func newFlatMap[K comparable, V any](key item[K], value item[V]) *flatMap {
	at := func(pointer any) *map[K]V { return (*map[K]V)(reflect.ValueOf(pointer).UnsafePointer()) } // its type may have a name
	encode := func(pointer any) ([]byte, bool) {
		m := *at(pointer)
		if len(m) == 0 {
			return nil, false
		}
		const usualEntry = 16
		data := appendHead(make([]byte, 0, usualEntry*len(m)), majorMap, uint64(len(m)))
		for k, v := range m {
			data = value.write(key.write(data, k), v)
		}
		return data, true
	}
	decode := func(data []byte, pointer any) bool {
		major, entries, data := readHead(data)
		if major != majorMap || entries > uint64(len(data)/2) {
			return false
		}
		m := make(map[K]V, entries)
		for range entries {
			k, rest, keyOK := key.read(data)
			v, rest, valueOK := value.read(rest)
			if !keyOK || !valueOK {
				return false
			}
			m[k], data = v, rest
		}
		if len(data) == 0 {
			*at(pointer) = m
		}
		return len(data) == 0
	}
	return &flatMap{encode, decode}
}
