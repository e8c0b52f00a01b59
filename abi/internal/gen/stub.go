package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

// stubWriter collects the statements of the Go function that decodes a frame,
// calls the method of the same name, and stores its results: a stub of package bind, or an entry of package direct.
type stubWriter struct {
	f      api.Function
	direct bool
	// Arrays and conditional arguments are decoded late, since they depend on the others.
	early, late, stores []string
	args, results       []string
}

// stub returns the body of a function's stub.
func stub(f api.Function) string {
	if f.Is("missing") || f.Is("cast") {
		return unsupportedStub(f)
	}
	w := stubWriter{f: f}
	var body []string
	if !f.Is("anytime") {
		body = append(body, "c.needRunning()")
	}
	if f.Is("tool") {
		body = append(body, "c.enterTools()", "defer c.leaveTools()")
	}
	if f.Chapter == "Files" {
		body = append(body, "c.raiseOnNullFile()")
	}
	if f.Is("writes") {
		body = append(body, "c.writes = true")
	}
	for _, form := range []string{"immediate", "persistent"} {
		if f.Is(form) {
			body = append(body, "c.form = "+form)
		}
	}
	for _, p := range f.Params {
		if f.Is("front") && !p.ByAddress() && p.Length == "" {
			continue
		}
		w.param(p)
	}
	body = slices.Concat(w.resume(), body, w.early, w.late)
	if f.Is("front") {
		return strings.Join(body, "\n")
	}
	if body != nil {
		body = append(body, "if c.err != nil {\nreturn\n}")
	}
	if f.Collective() {
		body = append(body, collective{f}.fill()...)
	}
	binding := w.call()
	if w.results == nil {
		body = append(body, "c.err = "+binding)
	} else {
		body = append(body, strings.Join(w.results, ", ")+", err := "+binding, "c.err = err")
	}
	// A communicator that could not be made is MPI_COMM_NULL.
	makesComm := len(w.stores) == 1 && strings.Contains(w.stores[0], "Comm(r")
	if w.stores != nil && !f.Is("partial") && !makesComm {
		body = append(body, "if c.err != nil {\nreturn\n}")
	}
	return strings.Join(append(body, w.stores...), "\n")
}

// restricted reports whether the method is in package direct.
func (w *stubWriter) restricted() bool { return w.direct || w.f.Is("shared") }

// call returns the expression that calls the method.
func (w *stubWriter) call() string {
	if w.f.Collective() {
		return collective{w.f}.call(w.direct)
	}
	f, receiver, method, args := w.f, "c.", camel(w.f.Binding), w.args
	if f.Is("shared") && !w.direct {
		receiver = "c.shared()."
	}
	if f.Is("tool") {
		receiver, method = "mpit.", camel(strings.TrimPrefix(f.Binding, "T_"))
	} else if common, given, ok := strings.Cut(f.Call, "("); ok {
		method = common
		if given != ")" {
			args = slices.Insert(args, 0, strings.TrimSuffix(given, ")"))
		}
	} else if w.direct && (f.Is("immediate") || f.Is("persistent")) {
		method = camel(f.Name)
	}
	return fmt.Sprintf("%s%s(%s)", receiver, method, strings.Join(args, ", "))
}

// unsupportedStub returns the stub of a missing function, if it has a communicator to raise its error on.
func unsupportedStub(f api.Function) string {
	for _, p := range f.Params {
		if f.Is("missing") && p.Kind.Name == "comm" && p.Direction == "" {
			return fmt.Sprintf("c.comm(c.arg(%d, %q))\nc.unsupported()", p.Index, p.Name)
		}
	}
	return ""
}

// resume returns the statement with which a blocking call finishes what a direct call started.
func (w *stubWriter) resume() []string {
	if !w.f.Direct() || w.f.Is("shared") || w.f.Takes("request") || w.results != nil {
		return nil
	}
	status := "nil"
	if w.f.Takes("status") {
		status = fmt.Sprintf("first(c.statuses(c.arg(%d, \"status\"), 1))", len(w.f.Params)-1)
	}
	return []string{"if c.Pending != 0 {\nc.err = c.resume(" + status + ")\nreturn\n}"}
}

func (w *stubWriter) param(p api.Param) {
	kind := p.Kind
	name := "a" + camel(p.Name)
	arg := fmt.Sprintf("c.arg(%d, %q)", p.Index, p.Name)
	if w.direct {
		arg = fmt.Sprintf("c.arg(%d)", p.Index)
	}
	size := sizeOf(p)
	expand := strings.NewReplacer("$arg", arg, "$len", length(p), "$v", "r"+camel(p.Name)).Replace
	decode := kind.Decode
	if decode == "c.committedOrNull($arg)" && p.Length == "" {
		decode = "c.committed($arg.unless(handle.MPI_DATATYPE_NULL))"
	} else if decode == "c.datatype($arg)" && w.f.Takes("buffer") {
		decode = "c.committed($arg)"
		if w.f.Takes("tag") { // the count comes just before
			decode = fmt.Sprintf("c.committed($arg.of(a%s))", camel(w.f.Params[p.Index-1].Name))
		}
	}
	store := func(format string, args ...any) {
		w.results = append(w.results, "r"+camel(p.Name))
		w.stores = append(w.stores, expand(fmt.Sprintf(format, args...)))
	}

	var value string
	switch {
	case p.Added && p.Direction == "":
		w.early = append(w.early, expand(decode))
	case p.Added && w.direct && w.f.Collective():
		value = "first(" + kind.View + ")"
	case p.Added && !w.direct:
		w.early = append(w.early, expand("c.pointer($arg)"))
		w.stores = append(w.stores, expand("store($arg, 4, c.started.Word())"))
	case p.Direction == "out" && p.Length != "" && kind.View == "":
		capacity := strings.HasPrefix(p.Length, "max") // which says nothing of how much will be stored
		switch {
		case kind.Opaque:
			w.early = append(w.early, expand("c.pointer($arg)"))
			store("storeString($arg, $len, $v)")
		case w.restricted() && capacity:
			value = "c.output($arg, $len)"
		case w.restricted():
			value = "view[int32](c, $arg, $len)"
		default:
			if !capacity {
				w.late = append(w.late, expand("c.array($arg, $len)"))
			}
			store("c.storeAll($arg, $len, %s, $v)", size)
		}
	case p.Direction == "out" && kind.Encode != "" && w.f.Is("optional"):
		store("if c.Args[%d] != 0 {\nstore($arg, %s, %s)\n}", p.Index, size, kind.Encode)
	case p.Direction == "out" && kind.Encode != "":
		w.early = append(w.early, expand("c.pointer($arg)"))
		store("store($arg, %s, %s)", size, kind.Encode)
	case kind.View != "" && (p.ByAddress() || kind.Opaque):
		value = kind.View
		if kind.Const && p.Direction != "out" {
			value = strings.Replace(value, "c.statuses", "c.inputStatuses", 1)
		}
		if p.Length == "" && !kind.Opaque {
			value = "first(" + value + ")"
		}
	case p.Length != "" && kind.Encode == "$v" && (w.f.Collective() || w.direct && size != "4"):
		value = fmt.Sprintf("c.ints($arg, $len, %s)", size)
	case p.ObjectArray() && w.direct:
		value = "c.ints($arg, $len, handle.SizeInArrays)"
	case p.Length != "" && kind.Encode == "$v" && size == "4" && w.f.Is("inner"):
		value = "view[int32](c, $arg, $len)"
	case p.Length != "" && kind.Encode == "$v":
		value = fmt.Sprintf("c.numbers($arg, $len, %s)", size)
		if p.Direction == "inout" {
			store("c.storeAll($arg, $len, %s, $v)", size)
		}
	case p.ObjectArray():
		value = fmt.Sprintf("decodeHandles(c, $arg, $len, %s)", strings.TrimSuffix(decode, "($arg)"))
	case p.Length != "":
		value = fmt.Sprintf("decodeInts(c, $arg, $len, %s)", strings.TrimSuffix(decode, "($arg)"))
	case p.ByAddress():
		loaded := fmt.Sprintf("c.load($arg, %s)", size)
		value = strings.Replace(decode, "$arg", loaded, 1)
		if p.Direction == "free" {
			w.stores = append(w.stores, expand(fmt.Sprintf("store($arg, %s, %s)", size, strings.Replace(kind.Free, "$arg", loaded, 1))))
		} else if kind.Free == "" {
			store("store($arg, %s, %s)", size, kind.Encode)
		}
	default:
		value = decode
	}
	if value == "" {
		return
	}
	if w.isLength(p) {
		value = "c.length($arg)"
	}
	value = expand(value)
	switch p.Condition {
	case "":
	case "root":
		value = strings.Replace(value, arg, arg+".when(c.atRoot(aComm, aRoot))", 1)
	case "active":
		value = strings.Replace(value, arg, arg+".when(aRoot != handle.MPI_PROC_NULL)", 1)
	default:
		condition := "a" + camel(p.Condition) + " != handle.InPlace"
		if slices.ContainsFunc(w.f.Params, func(q api.Param) bool { return q.Name == "root" }) {
			condition += " && aRoot >= 0"
		}
		value = strings.Replace(value, arg, arg+".when("+condition+")", 1)
	}
	if w.direct {
		value = withLookup(value)
	}
	if !w.isLength(p) || strings.HasPrefix(p.Name, "max") {
		w.args = append(w.args, name)
	}
	if p.Condition != "" || p.Length != "" {
		w.late = append(w.late, name+" := "+value)
	} else {
		w.early = append(w.early, name+" := "+value)
	}
}

// isLength reports whether p only gives the length of arrays, which methods take as slices. A method does get a length
// whose name begins with max, which is the capacity of an array that it fills.
func (w *stubWriter) isLength(p api.Param) bool {
	return slices.ContainsFunc(w.f.Params, func(q api.Param) bool { return q.Length == p.Name })
}

func length(p api.Param) string {
	switch p.Length {
	case "":
		return "1"
	case strings.ToUpper(p.Length):
		return cmp.Or(api.Lengths[p.Length], "handle.MPI_"+p.Length)
	}
	return cmp.Or(api.Lengths[p.Length], "a"+camel(p.Length))
}

// sizeOf returns an expression for the bytes in one of p's values.
func sizeOf(p api.Param) string {
	switch {
	case p.Kind.C == "MPI_Aint", p.Kind.C == "MPI_Count", p.Kind.C == "MPI_Offset", p.Kind.C == "MPI_File", p.Kind.Opaque:
		return "8"
	case p.Kind.Large != "":
		return "c.CountSize()"
	case p.Kind.ToolHandle:
		return "8"
	}
	return "4"
}
