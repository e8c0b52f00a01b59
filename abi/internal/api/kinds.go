package api

import "strings"

// Kind is what a parameter means. It fixes the parameter's type in each language.
//
// The Go fields are expressions over package bind's call, c. In them $arg is the
// argument as an arg, which knows its name and the size of its C type, and $v is
// a value. For a parameter that C passes by address, Decode sees the value there.
type Kind struct {
	C     string // the type in C
	Large string // the type in the _c form, if it differs

	Decode string // checks an argument and gives what the binding takes
	Encode string // turns a binding's result into the word to store
	View   string // gives the binding the caller's memory, to update in place
	Free   string // forgets a handle and gives the null one

	// Opaque marks a type that C passes as it stands, in either direction.
	Opaque bool
	// Const marks a type that gains "const" where it is only read.
	Const bool
}

func number(c, large string) *Kind {
	return &Kind{C: c, Large: large, Decode: "$arg.word", Encode: "$v"}
}

func address(c, large string, readOnly bool) *Kind {
	return &Kind{C: c, Large: large, Decode: "uintptr($arg.word)", Opaque: true, Const: readOnly}
}

func callback(c, large string) *Kind {
	return &Kind{C: c, Large: large, Decode: "c.pointer($arg)", Opaque: true}
}

// object is the kind of a handle that names an object in one of package handle's tables.
func object(name string) *Kind {
	return &Kind{
		C:      "MPI_" + name,
		Decode: "c." + strings.ToLower(name) + "($arg)",
		Encode: "c.new" + name + "($v)",
		Free:   "c.free" + name + "($arg)",
	}
}

var kinds = map[string]*Kind{
	"int":    number("int", ""),
	"rank":   number("int", ""),
	"tag":    number("int", ""),
	"keyval": number("int", ""),
	"index":  number("int", ""), // of an array element; Fortran counts from 1
	"length": number("int", ""), // of an array, the same in both widths
	"aint":   number("MPI_Aint", ""),
	"count":  number("int", "MPI_Count"),      // of elements
	"disp":   number("int", "MPI_Aint"),       // of a rank's share in a v or w collective
	"bytes":  number("MPI_Aint", "MPI_Count"), // an offset or extent in a datatype

	"constint": number("const int", ""),
	"double":   {C: "double"},
	"flag":     {C: "int", Decode: "$arg.word != 0", Encode: "truth($v)"},
	"range":    {C: "int[3]", View: "view[[3]int32](c, $arg, $len)"},
	"string":   {C: "char *", Decode: "c.text($arg)", Opaque: true, Const: true},

	"buffer":    address("void *", "", true),
	"chars":     address("char *", "", true),
	"argc":      {C: "int *", Opaque: true},
	"argv":      {C: "char ***", Opaque: true},
	"pointer":   {C: "void *", Encode: "int($v)", Opaque: true},       // a void ** in truth
	"attribute": {C: "void *", View: "c.pointer($arg)", Opaque: true}, // the same, but written only if there is one

	"user_fn":               callback("MPI_User_function *", "MPI_User_function_c *"),
	"comm_errhandler_fn":    callback("MPI_Comm_errhandler_function *", ""),
	"session_errhandler_fn": callback("MPI_Session_errhandler_function *", ""),

	"comm":             object("Comm"),
	"group":            object("Group"),
	"op":               object("Op"),
	"session":          object("Session"),
	"errhandler":       object("Errhandler"),
	"datatype":         object("Datatype"), // must be committed if the function takes a buffer
	"datatype_or_null": {C: "MPI_Datatype", Decode: "c.committedOrNull($arg)"},
	"info":             {C: "MPI_Info", Decode: "c.info($arg)"},

	"request": {C: "MPI_Request", Decode: "handle.Handle($arg.word)", View: "view[handle.Handle](c, $arg, $len)", Encode: "$v.Word()"},
	"message": {C: "MPI_Message", View: "view[handle.Handle](c, $arg, $len)", Encode: "$v.Word()"},
	"status":  {C: "MPI_Status", View: "c.statuses($arg, $len)", Const: true},
}

// ByAddress reports whether C passes the address of the parameter's value.
func (p Param) ByAddress() bool {
	return !p.Kind.Opaque && (p.Direction != "" || p.Length != "" || p.Kind.Const)
}

// CType returns the type of the parameter's value in the form with this suffix.
func (p Param) CType(suffix string) string {
	if suffix != "" && p.Kind.Large != "" {
		return p.Kind.Large
	}
	return p.Kind.C
}

// Declaration returns the parameter as a C prototype has it.
func (p Param) Declaration(suffix string) string {
	ctype, name := p.CType(suffix), p.Name
	if element, row, ok := strings.Cut(ctype, "["); ok {
		return element + " " + name + "[][" + row
	}
	if p.Direction == "" && (p.Kind.Const || p.Length != "") {
		ctype = "const " + ctype
	}
	switch {
	case p.Kind.Opaque:
		return ctype + name
	case p.Length != "" && p.Kind.Const:
		return ctype + " *" + name // gcc warns of MPI_STATUSES_IGNORE as an array
	case p.Length != "":
		return ctype + " " + name + "[]"
	case p.ByAddress():
		return ctype + " *" + name
	}
	return ctype + " " + name
}
