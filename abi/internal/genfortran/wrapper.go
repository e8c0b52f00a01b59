package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

// Names returns the routine's symbol, then its other spellings and the names for profiling tools.
func (r routine) Names() []string {
	name := strings.ToLower(r.Specific())
	if r.interoperable() {
		return []string{"P" + r.Specific(), r.Specific()}
	}
	if r.F08 {
		return []string{"p" + name + "_", name + "_"}
	}
	var all []string
	for _, name := range []string{"p" + name, name} {
		all = append(all, name+"_", name+"__", name, strings.ToUpper(name))
	}
	if r.OpenMPI {
		all = append(all, r.openMPINames()...)
	}
	return all
}

// Signature returns the C type of the routine's result, and its parameters. All
// come by address, and then the length of each string.
func (r routine) Signature() [2]string {
	var params, lengths []string
	for _, p := range r.Dummies {
		params = append(params, "void *"+p.Name)
		if isText(p) {
			lengths = append(lengths, "size_t "+p.Name+"_length")
		}
	}
	if r.hasError() {
		params = append(params, "int *ierror")
	}
	list := strings.Join(append(params, lengths...), ", ")
	if list == "" {
		list = "void"
	}
	if r.Returns != nil {
		return [2]string{r.Returns.C, list}
	}
	return [2]string{"void", list}
}

// Callee returns the C function that the routine calls.
func (r routine) Callee() string {
	switch {
	case r.Is("lang"):
		return "tutti_fortran_" + r.Name
	case r.Takes("chars"):
		return "padded_" + r.Name
	case r.OpenMPI: // its profiling tools wrap the Fortran routines too, and would count each call twice
		return "P" + r.Symbol() + r.cSuffix()
	}
	return r.Symbol() + r.cSuffix()
}

// wrapper collects the statements around the call of the C function.
type wrapper struct {
	routine
	before, after []string
	always        []string // after a failure too
}

// Body returns the routine's statements in C.
func (r routine) Body() []string {
	w := wrapper{routine: r}
	var args []string
	for _, p := range r.Params {
		args = append(args, strings.ReplaceAll(w.argument(p), "$", p.Name))
	}
	call := fmt.Sprintf("%s(%s)", r.Callee(), strings.Join(args, ", "))
	if r.Returns != nil {
		return []string{"return " + call + ";"}
	}
	call = "FOR_CALLER(" + call + ");"
	if !r.hasError() {
		return []string{call}
	}
	body := append(w.before, "int failure = "+call)
	for _, statement := range w.after {
		body = append(body, "if (!failure) "+statement)
	}
	return slices.Concat(body, w.always, []string{"if (ierror) *ierror = failure;"})
}

// add adds a statement in which $ stands for p's name.
func (w *wrapper) add(to *[]string, p api.Param, format string, args ...any) {
	*to = append(*to, strings.ReplaceAll(fmt.Sprintf(format, args...), "$", p.Name))
}

// argument returns what C gets for p, where $ stands for p's name.
func (w *wrapper) argument(p api.Param) string {
	add := func(to *[]string, format string, args ...any) { w.add(to, p, format, args...) }
	switch kind := p.Kind.Name; {
	case absent(w.Function, p):
		return "0"
	case w.OpenMPI && p.Handle():
		return w.openMPIHandle(p)
	case kind == "arguments", kind == "commands", kind == "arglists":
		convert := map[string]string{
			"arguments": "char **$_list = argument_list($, $_length, ", "commands": "char **$_list = command_list($, $_length, *(int *)count, ",
			"arglists": "char ***$_list = argument_lists($, $_length, *(int *)count, ",
		}
		add(&w.before, "%s*(int *)root, COMM_AT(comm));", convert[kind])
		add(&w.always, "free_list%s($_list);", map[string]string{"arglists": "s"}[kind])
		return "$_list"
	case kind == "errcodes":
		return "$ == ERRCODES_IGNORE ? MPI_ERRCODES_IGNORE : $"
	case kind == "buffer" && w.F08:
		copier, request := "copy_section", "NULL"
		if w.interoperable() {
			copier = "copy_c_section"
		}
		if w.Takes("request") {
			request = "failure ? NULL : request"
		}
		add(&w.before, "void *$_copy = %s($, %t);", copier, p.Direction != "")
		add(&w.always, "return_section($_copy, %s);", request)
		return "$_copy ? $_copy : buffer_at(first_of($))"
	case kind == "base" && w.F08:
		return "buffer_at(first_of($))"
	case kind == "buffer", kind == "base":
		return "buffer_at($)"
	case kind == "detached" && !w.F08:
		return "&(void *){0}"
	case kind == "status", kind == "f_status", kind == "f08_status":
		return "status_at($)"
	case kind == "weights":
		return "weights_at($)"
	case kind == "chars":
		return "$, $_length"
	case isText(p) && p.Direction == "":
		add(&w.before, "TEMPORARY char *$_text = to_c_string($, $_length, %t);", kind == "word")
		return "$_text"
	case isText(p):
		add(&w.before, "char $_text[MPI_%s + 1];", p.Length)
		add(&w.after, "to_fortran_string($, $_length, $_text);")
		return "$_text"
	case kind == "index":
		count := "1"
		if p.Length != "" {
			count = "*(int *)outcount"
		}
		add(&w.always, "to_fortran_indices($, %s, failure);", count)
	case kind == "value":
		return "*(void **)$"
	case kind == "oldvalue":
		return "(void *)(intptr_t)*(int *)$"
	case kind == "oldaint" && p.Length != "":
		add(&w.before, "TEMPORARY MPI_Aint *$_wide = widened($, *(int *)%s);", p.Length)
		return "$_wide"
	case kind == "oldaint" && p.Direction == "out":
		add(&w.before, "MPI_Aint $_wide;")
		add(&w.after, "*(int *)$ = $_wide;")
		return "&$_wide"
	case kind == "oldaint":
		return "*(int *)$"
	case kind == "file" && p.Direction != "":
		add(&w.before, "MPI_File $_handle = PMPI_File_f2c(*(int *)$);")
		add(&w.always, "*(int *)$ = PMPI_File_c2f($_handle);")
		return "&$_handle"
	case p.Kind.C == "MPI_File":
		return "PMPI_File_f2c(*(int *)$)"
	case kind == "conversion_fn":
		return "conversion_at($)"
	case !p.ByAddress() && !p.Kind.Opaque:
		return "*(" + p.CType(w.cSuffix()) + " *)$"
	}
	return "$"
}
