package fault

import "strconv"

// Class is one of the standard's error classes. The numbers are MPICH's.
type Class int32

// The classes, named after the standard's MPI_ERR_ constants.
const (
	Success              Class = 0
	Buffer               Class = 1
	Count                Class = 2
	Type                 Class = 3
	Tag                  Class = 4
	Comm                 Class = 5
	Rank                 Class = 6
	Root                 Class = 7
	Group                Class = 8
	Op                   Class = 9
	Topology             Class = 10
	Dims                 Class = 11
	Arg                  Class = 12
	Unknown              Class = 13
	Truncate             Class = 14
	Other                Class = 15
	Intern               Class = 16
	InStatus             Class = 17
	Pending              Class = 18
	Request              Class = 19
	Access               Class = 20
	Amode                Class = 21
	BadFile              Class = 22
	Conversion           Class = 23
	DupDatarep           Class = 24
	FileExists           Class = 25
	FileInUse            Class = 26
	File                 Class = 27
	Info                 Class = 28
	InfoKey              Class = 29
	InfoValue            Class = 30
	InfoNoKey            Class = 31
	IO                   Class = 32
	Name                 Class = 33
	NoMem                Class = 34
	NotSame              Class = 35
	NoSpace              Class = 36
	NoSuchFile           Class = 37
	Port                 Class = 38
	Quota                Class = 39
	ReadOnly             Class = 40
	Service              Class = 41
	Spawn                Class = 42
	UnsupportedDatarep   Class = 43
	UnsupportedOperation Class = 44
	Win                  Class = 45
	Base                 Class = 46
	LockType             Class = 47
	Keyval               Class = 48
	RMAConflict          Class = 49
	RMASync              Class = 50
	Size                 Class = 51
	Disp                 Class = 52
	Assert               Class = 53
	RMARange             Class = 55
	RMAAttach            Class = 56
	RMAShared            Class = 57
	RMAFlavor            Class = 58
	Session              Class = 75
	ProcAborted          Class = 76
	ValueTooLarge        Class = 77
	Errhandler           Class = 80
	ABI                  Class = 81
)

// The tool interface's classes, named after the MPI_T_ERR_ constants.
const (
	ToolMemory         Class = 59
	ToolNotInitialized Class = 60
	ToolCannotInit     Class = 61
	ToolInvalidIndex   Class = 62
	ToolInvalidItem    Class = 63
	ToolInvalidHandle  Class = 64
	ToolOutOfHandles   Class = 65
	ToolOutOfSessions  Class = 66
	ToolInvalidSession Class = 67
	ToolSetNotNow      Class = 68
	ToolSetNever       Class = 69
	ToolNoStartStop    Class = 70
	ToolNoWrite        Class = 71
	ToolNoAtomic       Class = 72
	ToolInvalidName    Class = 73
	ToolInvalid        Class = 74
	ToolNotSupported   Class = 78
	ToolNotAccessible  Class = 79
)

var texts = [...]string{
	Success:              "no error",
	Buffer:               "invalid buffer",
	Count:                "invalid count",
	Type:                 "invalid datatype",
	Tag:                  "invalid tag",
	Comm:                 "invalid communicator",
	Rank:                 "invalid rank",
	Root:                 "invalid root",
	Group:                "invalid group",
	Op:                   "invalid operation",
	Topology:             "invalid topology",
	Dims:                 "invalid dimensions",
	Arg:                  "invalid argument",
	Unknown:              "unknown error",
	Truncate:             "message truncated",
	Other:                "failed",
	Intern:               "internal error",
	InStatus:             "see the error in each status",
	Pending:              "request still pending",
	Request:              "invalid request",
	Access:               "permission denied",
	Amode:                "invalid access mode",
	BadFile:              "invalid file name",
	Conversion:           "data conversion failed",
	DupDatarep:           "data representation already defined",
	FileExists:           "file exists",
	FileInUse:            "file in use",
	File:                 "invalid file",
	Info:                 "invalid info object",
	InfoKey:              "invalid info key",
	InfoValue:            "invalid info value",
	InfoNoKey:            "no such info key",
	IO:                   "input or output failed",
	Name:                 "no such service name",
	NoMem:                "out of memory",
	NotSame:              "arguments differ between ranks",
	NoSpace:              "no space left",
	NoSuchFile:           "no such file",
	Port:                 "invalid port",
	Quota:                "quota exceeded",
	ReadOnly:             "read-only file",
	Service:              "invalid service",
	Spawn:                "could not start processes",
	UnsupportedDatarep:   "unsupported data representation",
	UnsupportedOperation: "unsupported operation",
	Win:                  "invalid window",
	Base:                 "invalid base address",
	LockType:             "invalid lock type",
	Keyval:               "invalid attribute key",
	RMAConflict:          "conflicting accesses to a window",
	RMASync:              "wrong synchronization of a window",
	Size:                 "invalid size",
	Disp:                 "invalid displacement",
	Assert:               "invalid assertion",
	RMARange:             "access outside the window",
	RMAAttach:            "memory cannot be attached",
	RMAShared:            "memory cannot be shared",
	RMAFlavor:            "wrong kind of window",
	Session:              "invalid session",
	ProcAborted:          "a process has aborted",
	ValueTooLarge:        "value too large",
	Errhandler:           "invalid error handler",
	ABI:                  "wrong binary interface",

	ToolMemory:         "tool interface: out of memory",
	ToolNotInitialized: "tool interface: MPI_T_init_thread has not been called",
	ToolCannotInit:     "tool interface: cannot be started",
	ToolInvalidIndex:   "tool interface: invalid index",
	ToolInvalidItem:    "tool interface: invalid item",
	ToolInvalidHandle:  "tool interface: invalid handle",
	ToolOutOfHandles:   "tool interface: no handle is left",
	ToolOutOfSessions:  "tool interface: no session is left",
	ToolInvalidSession: "tool interface: invalid session",
	ToolSetNotNow:      "tool interface: the variable cannot be set now",
	ToolSetNever:       "tool interface: the variable can no longer be set",
	ToolNoStartStop:    "tool interface: the variable cannot be started or stopped",
	ToolNoWrite:        "tool interface: the variable cannot be written or reset",
	ToolNoAtomic:       "tool interface: the variable cannot be read and reset at once",
	ToolInvalidName:    "tool interface: no such name",
	ToolInvalid:        "tool interface: invalid argument or value",
	ToolNotSupported:   "tool interface: not supported",
	ToolNotAccessible:  "tool interface: not accessible",
}

// Known reports whether c is one of the standard's classes.
func (c Class) Known() bool { return c >= 0 && int(c) < len(texts) && texts[c] != "" }

func (c Class) Error() string {
	if c.Known() {
		return texts[c]
	}
	return "error class " + strconv.Itoa(int(c))
}
