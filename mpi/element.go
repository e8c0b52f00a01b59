package mpi

import (
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// element describes a Go type as an MPI datatype. It is never freed, so the engine may refer to its
// datatype.
type element struct {
	datatype *datatype.Type // nil if err is set
	err      error
	name     string
	plain    bool // it has no padding
}

// scalars is indexed by reflect.Kind, which has five bits.
var scalars = [32]*element{
	reflect.Bool:       scalar(datatype.CBool, "bool"),
	reflect.Int:        scalar(datatype.Int64, "int"),
	reflect.Int8:       scalar(datatype.Int8, "int8"),
	reflect.Int16:      scalar(datatype.Int16, "int16"),
	reflect.Int32:      scalar(datatype.Int32, "int32"),
	reflect.Int64:      scalar(datatype.Int64, "int64"),
	reflect.Uint:       scalar(datatype.Uint64, "uint"),
	reflect.Uint8:      scalar(datatype.Uint8, "uint8"),
	reflect.Uint16:     scalar(datatype.Uint16, "uint16"),
	reflect.Uint32:     scalar(datatype.Uint32, "uint32"),
	reflect.Uint64:     scalar(datatype.Uint64, "uint64"),
	reflect.Uintptr:    scalar(datatype.Uint64, "uintptr"),
	reflect.Float32:    scalar(datatype.Float, "float32"),
	reflect.Float64:    scalar(datatype.Double, "float64"),
	reflect.Complex64:  scalar(datatype.CFloatComplex, "complex64"),
	reflect.Complex128: scalar(datatype.CDoubleComplex, "complex128"),
}

func scalar(t *datatype.Type, name string) *element {
	return &element{datatype: t, name: name, plain: true}
}

// composites maps the reflect.Type of each array and struct seen so far to its *element.
var composites sync.Map

func elementOf[T any]() *element {
	// This compiles to a load of the kind from T's descriptor.
	if e := scalars[reflect.TypeFor[T]().Kind()%32]; e != nil {
		return e
	}
	return composite(reflect.TypeFor[T]())
}

func composite(t reflect.Type) *element {
	known, ok := composites.Load(t)
	if !ok {
		e := &element{name: t.String()}
		e.datatype, e.err = datatypeCache{}.of(t, "")
		if e.err != nil {
			e.err = fault.New(fault.Type, "%v cannot be sent or received: %v", t, e.err)
		}
		e.plain = e.err == nil && e.datatype.Size() == int(t.Size())
		known, _ = composites.LoadOrStore(t, e)
	}
	return known.(*element)
}

// datatypeCache holds the datatypes of the Go types within an element, each of which may occur in
// it very many times.
type datatypeCache map[reflect.Type]*datatype.Type

// of returns the datatype of t, which lies at path within an element.
func (d datatypeCache) of(t reflect.Type, path string) (_ *datatype.Type, err error) {
	if d[t] == nil {
		d[t], err = d.describe(t, path)
	}
	return d[t], err
}

func (d datatypeCache) describe(t reflect.Type, path string) (*datatype.Type, error) {
	switch kind := t.Kind(); {
	case scalars[kind] != nil:
		return scalars[kind].datatype, nil
	case locDatatype(t) != nil:
		return locDatatype(t), nil
	case kind == reflect.Struct:
		return d.describeStruct(t, path)
	case kind == reflect.Array:
		inner, err := d.of(t.Elem(), path+"[i]")
		if err != nil {
			return nil, err
		}
		return datatype.Contiguous(t.Len(), inner)
	case path == "":
		return nil, errors.New("it holds a pointer")
	}
	return nil, fmt.Errorf("%s has type %v, which holds a pointer", path, t)
}

func (d datatypeCache) describeStruct(t reflect.Type, path string) (*datatype.Type, error) {
	var lengths, offsets []int
	var types []*datatype.Type
	if path == "" {
		path = "field "
	} else {
		path += "."
	}
	for field := range t.Fields() {
		inner, err := d.of(field.Type, path+field.Name)
		if err != nil {
			return nil, err
		}
		if field.Name != "_" {
			lengths, offsets, types = append(lengths, 1), append(offsets, int(field.Offset)), append(types, inner)
		}
	}
	fields, err := datatype.Struct(lengths, offsets, types)
	if err != nil {
		return nil, err
	}
	return datatype.Resized(fields, 0, int(t.Size()))
}

// count returns how many elements make a message of the given bytes, or Undefined if no whole number does.
func (e *element) count(bytes int) int {
	size := e.datatype.Size()
	switch {
	case bytes == 0:
		return 0
	case size == 0 || bytes%size != 0:
		return Undefined
	}
	return bytes / size
}
