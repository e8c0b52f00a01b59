package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

// A collective needs no method of its own: the standard names its parameters so regularly that they fill in an engine.Arguments.

// collective finds a collective's decoded arguments.
type collective struct{ api.Function }

// arg returns the variable of the first of these parameters that the function has, or "".
func (f collective) arg(names ...string) string {
	for _, name := range names {
		if slices.ContainsFunc(f.Params, func(p api.Param) bool { return p.Name == name }) {
			return "a" + camel(name)
		}
	}
	return ""
}

func (f collective) neighbors() bool { return strings.HasPrefix(f.Binding, "Neighbor_") }

// kind returns the function's plan.Kind.
func (f collective) kind() string {
	name := camel(strings.TrimPrefix(f.Binding, "Neighbor_"))
	return "plan." + cmp.Or(map[string]string{"Alltoallw": "Alltoallv", "Reduce": "ReduceTo"}[name], name)
}

// region returns the address, count and datatype of the "send" or the "recv" side.
func (f collective) region(side string) string {
	addr, datatype := f.arg(side+"buf"), cmp.Or(f.arg(side+"type", "datatype"), "nil")
	if side == "recv" {
		addr = f.arg("recvbuf", "buffer")
	}
	count := f.arg(side + "count")
	if f.arg("datatype") != "" { // one count and datatype serve both sides
		count = f.arg("count", "recvcount")
	}
	if addr == "" {
		return "0, 0, nil"
	}
	return fmt.Sprintf("%s, %s, %s", addr, cmp.Or(count, "0"), datatype)
}

// vector returns the fields for a side's arrays, if it has any.
func (f collective) vector(side string) string {
	counts := f.arg(side + "counts")
	if counts == "" {
		return ""
	} else if f.Takes("op") {
		return "SendVector: buffer.Vector{Counts: " + counts + "},"
	}
	return fmt.Sprintf("%sVector: buffer.Vector{Counts: %s, Displs: %s},", camel(side), counts, f.arg(side[:1]+"displs", "displs"))
}

// call returns the expression that makes the call, in either package.
func (f collective) call(direct bool) string {
	fields := fmt.Sprintf("Kind: %s, Neighbors: %v, Root: %s, Caller: c.Caller,\nSend: region(%s), Recv: region(%s),\n%s%s",
		f.kind(), f.neighbors(), cmp.Or(f.arg("root"), "0"), f.region("send"), f.region("recv"), f.vector("send"), f.vector("recv"))
	if f.Takes("op") {
		fields += "Op: aOp.For(aDatatype),"
	}
	method, more := "collective", ""
	if f.arg("sendtypes") != "" {
		method, more = "collectiveW", ", aSendtypes, aRecvtypes"
	}
	if direct && f.Takes("request") {
		more += fmt.Sprintf(", aRequest, %v", f.Is("persistent"))
	} else if direct {
		more += ", nil, false"
	}
	return fmt.Sprintf("c.%s(aComm, &engine.Arguments{\n%s\n}%s)", method, fields, more)
}

// tryInline returns the statement with which a direct entry first tries a call as an inline collective, if it can be one.
func (f collective) tryInline() []string {
	root, call := cmp.Or(f.arg("root"), "0"), ""
	switch {
	case f.Takes("request") || f.neighbors() || f.arg("sendcounts", "recvcounts") != "":
		return nil
	case !f.Takes("buffer"):
		call = "tryInline(aComm, &engine.InlineCall{Kind: plan.Barrier}, 1)"
	case f.Takes("op"):
		call = fmt.Sprintf("tryInlineReduction(%s, aComm, %s, aSendbuf, %s, aOp)", f.kind(), root, f.region("recv"))
	default:
		call = fmt.Sprintf("tryInlineMove(%s, aComm, %s, %s, %s)", f.kind(), root, f.region("send"), f.region("recv"))
	}
	return []string{"if started, err := c." + call + "; started {\nreturn err == nil\n}"}
}
