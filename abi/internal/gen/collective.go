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

// fill returns the statements that fill in the arguments, as a. A composite literal would be built twice over.
func (f collective) fill() []string {
	lines := []string{"var a engine.Arguments", fmt.Sprintf("a.Kind, a.Root, a.Caller = %s, %s, c.Caller", f.kind(), cmp.Or(f.arg("root"), "0"))}
	if f.neighbors() {
		lines = append(lines, "a.Neighbors = true")
	}
	for _, side := range []string{"send", "recv"} {
		field, counts := "a."+camel(side), f.arg(side+"counts")
		if f.arg(side+"buf", "buffer") != "" {
			lines = append(lines, fmt.Sprintf("%s = region(%s)", field, f.region(side)))
		}
		if counts != "" && f.Takes("op") {
			lines = append(lines, "a.SendVector.Counts = "+counts)
		} else if counts != "" {
			lines = append(lines, fmt.Sprintf("%sVector.Counts, %[1]sVector.Displs = %s, %s", field, counts, f.arg(side[:1]+"displs", "displs")))
		}
	}
	if f.Takes("op") {
		lines = append(lines, "aOp.Describe(&a.Op, aDatatype)")
	}
	return lines
}

// call returns the expression that makes the call, in either package.
func (f collective) call(direct bool) string {
	method, more := "collective", ""
	if f.arg("sendtypes") != "" {
		method, more = "collectiveW", ", aSendtypes, aRecvtypes"
	}
	if direct {
		more += fmt.Sprintf(", %s, %v", cmp.Or(f.arg("request"), "nil"), f.Is("persistent"))
	}
	return fmt.Sprintf("c.%s(aComm, &a%s)", method, more)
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
