package crash

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/stack"
)

// bufferUse says which pointer of the program's has led an MPI call to a fault. The zero value stands for none.
type bufferUse struct {
	call, parameter string
	earlier         uintptr // the return address of the call, if that is not the one in progress
	start           uintptr
	size            int // or 0 if it is not known
}

// function is a line of functionTable.
type function struct {
	number     int
	name       string
	parameters []string
}

// functionNamed finds a function by its symbol in C or in Fortran.
func functionNamed(symbol string) function {
	name := strings.TrimPrefix(strings.TrimRight(strings.ToLower(symbol), "_"), "p")
	for _, suffix := range []string{"_large", "_f08ts", "_f08", "_c", "_x"} {
		name = strings.TrimSuffix(name, suffix)
	}
	for number, line := range strings.Split(functionTable, "\n") {
		if words := strings.Fields(line); len(words) > 0 && strings.EqualFold(words[0], name) {
			return function{number, words[0], words[1:]}
		}
	}
	return function{}
}

// findUse prefers the pending buffer that the engine has found, whose bounds are known, to an argument of the call in progress.
func (c *Crash) findUse(p *stack.Process) bufferUse {
	if !c.isMemoryFault() {
		return bufferUse{}
	}
	use, pending := c.nearestArgument(p), &c.notice.Pending
	caller, start := uintptr(pending.Caller), uintptr(pending.Start)
	switch {
	case caller == 0:
		return use
	case use.call != "" && (use.start == start || c.trace.Has(caller) && use.start < start):
		use.size = int(start-use.start) + int(pending.Size)
		return use
	}
	f := functionNamed(c.calleeAt(p, caller))
	buffers := slices.DeleteFunc(f.parameters, func(name string) bool { return !strings.Contains(name, "buf") && !strings.HasSuffix(name, "_addr") })
	use = bufferUse{call: f.name, earlier: caller, start: start, size: int(pending.Size)}
	if pending.Receives {
		slices.Reverse(buffers)
	}
	if len(buffers) > 0 {
		use.parameter = buffers[0]
	}
	return use
}

// maxDistance is how far beyond a pointer an address may lie, and still be taken to belong to it.
const maxDistance = 16 << 30

// nearestArgument finds the pointer among the arguments of the call in progress that lies nearest below the fault.
func (c *Crash) nearestArgument(p *stack.Process) (use bufferUse) {
	const inPlace, statusIgnore, addressBits, lastConstant = ^uintptr(0), 1, 47, 16 // small numbers stand for such things as MPI_BOTTOM
	f, args := c.arguments(p)
	addr, nearest := uintptr(c.notice.Info.Address), uintptr(maxDistance)
	for i, name := range f.parameters {
		value := p.Memory.Word(args + 8*uintptr(i))
		if name == "-" || value == inPlace || value == statusIgnore && strings.Contains(name, "status") {
			continue
		}
		distance := addr - value
		if c.notice.Info.Code == noAddress && value>>addressBits != 0 {
			distance = 0
		}
		if (value > lastConstant || distance < 4096) && distance < nearest {
			use, nearest = bufferUse{call: f.name, parameter: name, start: value}, distance
		}
	}
	return use
}

// arguments finds the call in progress, and the address of its arguments. They are in a struct frame (see
// abi/front/frame.h) on the stack of its entry point. That begins with the function's number, and the next word is the caller.
func (c *Crash) arguments(p *stack.Process) (f function, args uintptr) {
	const callerAt, argsAt, maxEntryFrame = 8, 24, 1 << 16
	name, i := c.trace.Entry()
	if i < 0 || i+1 == len(c.trace.Calls) {
		return function{}, 0
	}
	f = functionNamed(name)
	for at, end := c.trace.Calls[i].SP, c.trace.Calls[i+1].SP; at+argsAt < end && end-at < maxEntryFrame; at += 8 {
		if int(uint16(p.Memory.Word(at))) == f.number && c.trace.Has(p.Memory.Word(at+callerAt)) {
			return f, at + argsAt
		}
	}
	return function{}, 0
}

// calleeAt names the function of a shared library that was called just before a return address, or returns "". A request does not record it.
// On amd64 such a call leads through a pointer: either at once, or by a jump in the procedure linkage table.
func (c *Crash) calleeAt(p *stack.Process, addr uintptr) string {
	target := func(next uintptr) uintptr { // of the 32-bit offset that ends an instruction
		return next + uintptr(int32(binary.LittleEndian.Uint32(p.Memory.Bytes(next-4, 4))))
	}
	const call, callThrough, jumpThrough, longestPrefix = 0xe8, "\xff\x15", "\xff\x25", 5
	if opcode := p.Memory.Bytes(addr-6, 2); opcode[1] == call {
		stub := target(addr)
		jump := bytes.Index(p.Memory.Bytes(stub, longestPrefix+2), []byte(jumpThrough))
		if jump < 0 {
			return ""
		}
		addr = stub + uintptr(jump) + 6
	} else if string(opcode) != callThrough {
		return ""
	}
	file, pc := c.sources.Locate(c.code, p.Memory.Word(target(addr))+1)
	if file == nil {
		return ""
	}
	return file.Function(pc)
}

// describeUse fills in what a report says of the bad pointer.
func (c *Crash) describeUse(r *Report) {
	use := c.use
	switch {
	case use.parameter != "":
		r.Argument = "the argument " + use.parameter + " of " + use.call
	case use.earlier != 0:
		r.Argument = "a buffer of the call"
	default:
		return
	}
	if use.earlier != 0 && !stack.InPython(c.code, use.earlier) {
		r.Argument += " at " + fault.Printable(c.sources.Find(c.code, use.earlier).String())
	} else if use.earlier != 0 {
		r.Argument += ", which was called earlier"
	}
	r.Position, r.Value = "in", fmt.Sprintf("%#x", use.start)
	if offset := uintptr(c.notice.Info.Address) - use.start; offset > 0 && c.notice.Info.Code != noAddress {
		r.Position = fmt.Sprint(offset, " bytes into")
	}
	if use.size > 0 {
		r.Value += fmt.Sprintf(", for %d bytes", use.size)
	}
}
