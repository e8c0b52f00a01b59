// Package settings declares every setting once. Start at Table, which feeds the launcher's flags,
// the TUTTI_* variables, --mca, "tutti info" and the manual.
package settings

//go:generate go run ./gen ../../docs/settings.md

import (
	"slices"
	"strings"
	"time"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Values holds one value for each setting.
type Values struct {
	UnexpectedLimit int // bytes
	SingleCopy      bool
	DirectCalls     bool
	Placement       bool
	Check           bool
	CheckLeaks      bool
	CheckSkip       CheckKinds
	SyncOnClose     bool
	FaultTolerance  bool

	Tuning, ReportAlgorithms bool
	Algorithms               [plan.Kinds]string

	Transports Transports
	Interfaces Interfaces
	Ports      Ports
	TLS        bool
	RDMA       AutoSwitch
	Silence    time.Duration // 0 for no limit

	UniverseSize   Count         // 0 for the hosts' slots
	ConnectTimeout time.Duration // 0 for none
	Names          string

	MemoryAllocKinds  string
	InitialErrhandler Errhandler

	Profile, Trace string
	Profiled       bool // not a setting: the launcher has given this rank counters for a profile

	BindTo         Binding
	MapBy          Mapping
	RankBy         Ranking
	CPUSet         Numbers
	ReportBindings bool
	TagOutput      bool
	Swap           bool
	Timeout        time.Duration // 0 for none
	Grace          time.Duration
	Hangs          Hangs

	Starter      Starter
	SSH, SSHArgs string
	FanOut       Count // 0 for no limit

	CC, CXX, FC string
}

// Scope says which program reads a setting.
type Scope string

// The readers of settings.
const (
	Ranks    Scope = "ranks"
	Launcher Scope = "launcher"
	Compiler Scope = "compiler wrappers"
)

// Setting is one row of the table.
type Setting struct {
	Name    string
	Scope   Scope
	Arg     string // what the value looks like; empty for a switch
	Default string
	Help    string
	Choices []string // the usual words for the value, if it has such
	Aliases []string // other MPIs' variables, read when Tutti's own is not set

	Check func(text string) error // says why text is not a valid value, if it is not

	field  any                     // the address of its value, in the Values that it was declared for
	parse  func(text string) error // into that
	noFlag bool
}

// declare returns a setting whose value parse stores in field. The other arguments are those of a Setting.
func declare[T any](field *T, parse func(string) (T, error), name, arg, byDefault, help string) Setting {
	s := Setting{Name: name, Arg: arg, Default: byDefault, Help: help, field: field}
	s.parse = func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
	s.Check = func(text string) error {
		_, err := parse(text)
		return err
	}
	return s
}

func (s Setting) alias(variables ...string) Setting {
	s.Aliases = variables
	return s
}

func (s Setting) choices(words ...string) Setting {
	s.Choices = words
	return s
}

// Table lists every setting.
var Table = tableFor(new(Values))

// tableFor declares every setting, with its value in v.
func tableFor(v *Values) []Setting {
	ranks := []Setting{
		declare(&v.UnexpectedLimit, ParseBytes, "unexpected_limit", "BYTES", "32M",
			"payload a rank buffers for messages it has not asked for yet; takes K, M or G"),
		declare(&v.SingleCopy, parseSwitch, "single_copy", "", "on",
			"let large messages use process_vm_readv"),
		declare(&v.DirectCalls, parseSwitch, "direct_calls", "", "on",
			"let calls from C skip cgo"),
		declare(&v.Placement, parseSwitch, "placement", "", "on",
			"start ranks on separate cores, leaving each free to use every allowed CPU").alias("MV2_ENABLE_AFFINITY", "VIADEV_USE_AFFINITY"),
		declare(&v.Transports, parseTransports, "transports", "LIST", "auto",
			"which of sm, tcp and ofi may be used, or after ^ which may not"),
		declare(&v.Interfaces, parseInterfaces, "interfaces", "LIST", "all",
			"the interfaces or subnets that TCP may use, or after ^ those that it may not"),
		declare(&v.Ports, parsePorts, "ports", "FIRST-LAST", "any",
			"the TCP ports to listen on; each rank of a host takes one"),
		declare(&v.TLS, parseSwitch, "tls", "", "off",
			"encrypt every TCP connection, and use no other network"),
		declare(&v.RDMA, parseAutoSwitch, "rdma", "WHEN", "auto",
			"let windows use libfabric's RDMA, and cache registrations: on, off, or auto for where the card itself does RDMA").choices("auto", "on", "off"),
		declare(&v.Silence, ParseTime, "silence", "TIME", "30s",
			"give a host up when it has not answered for this long; 0 is never"),
		declare(&v.UniverseSize, parseCount, "universe_size", "N", "0",
			"the value of MPI_UNIVERSE_SIZE; 0 is the slots of the job's hosts").alias("MPIEXEC_UNIVERSE_SIZE"),
		declare(&v.ConnectTimeout, ParseTime, "connect_timeout", "TIME", "3m",
			"how long MPI_Comm_connect waits for an accept; 0 is for ever").alias("MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT", "MPIR_CVAR_CH3_COMM_CONNECT_TIMEOUT"),
		declare(&v.Names, parseText, "names", "FOLDER", "",
			"keep published names there, for other jobs to look up"),
		declare(&v.MemoryAllocKinds, parseText, "memory_alloc_kinds", "LIST", "",
			"the kinds of memory to request, such as cuda:device, for the info key mpi_memory_alloc_kinds; CUDA memory works without it"),
		declare(&v.InitialErrhandler, ParseErrhandler, "initial_errhandler", "NAME", string(ErrorsAreFatal),
			"the error handler of the predefined communicators, and of calls before MPI_Init and after MPI_Finalize (mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return)").
			choices(string(ErrorsAreFatal), string(ErrorsAbort), string(ErrorsReturn)),
		declare(&v.Tuning, parseSwitch, "tuning", "", "on",
			"time the algorithms of collectives that the program repeats, and use the fastest"),
		declare(&v.ReportAlgorithms, parseSwitch, "report_algorithms", "", "off",
			"at the end, print which algorithm each blocking collective used, and why"),
		declare(&v.FaultTolerance, parseSwitch, "fault_tolerance", "", "off",
			"let the job go on when a rank or a host dies; calls that need a dead rank return an error (ULFM)"),
		declare(&v.Check, parseSwitch, "check", "", "off",
			"report mistakes in the use of MPI that a normal run would hide, and exit with status 1 if there are any; slow"),
		declare(&v.CheckSkip, parseCheckKinds, "check_skip", "KINDS", "",
			"with check, leave out these kinds of finding: "+strings.Join(checkKindNames, ", ")).choices(checkKindNames...),
		declare(&v.CheckLeaks, parseSwitch, "check_leaks", "", "off",
			"with check, also report the objects that the program never frees"),
		declare(&v.SyncOnClose, parseSwitch, "sync_on_close", "", "on",
			"make MPI_File_close wait until what was written is on disk"),
	}
	launcher := []Setting{
		declare(&v.BindTo, parseBinding, "bind_to", "LEVEL", "none",
			"confine each rank to one hwthread, core, l2cache, l3cache, numa or package").choices(levelNames...),
		declare(&v.MapBy, parseMapping, "map_by", "LEVEL[:pe=N]", "slot",
			"deal ranks out by slot, by node, or over a level of each host; pe=N confines each to N cores of its own").choices(append([]string{"slot", "node"}, levelNames[1:]...)...),
		declare(&v.RankBy, parseRanking, "rank_by", "ORDER", "",
			"number the mapped ranks by slot, by node, by fill or span, or over a level of each host").choices("slot", "node", "fill", "span"),
		declare(&v.CPUSet, ParseNumbers, "cpu_set", "LIST", "",
			"use only these cores of each host, such as 0,2-5"),
		declare(&v.ReportBindings, parseSwitch, "report_bindings", "", "off",
			"print where each rank starts and which CPUs it may use"),
		declare(&v.TagOutput, parseSwitch, "tag_output", "", "off",
			"start each line of output with its rank"),
		declare(&v.Timeout, ParseTime, "timeout", "TIME", "0",
			"end the job after this many seconds, or a time such as 1h30m; 0 is never").alias("MPIEXEC_TIMEOUT"),
		declare(&v.Grace, ParseTime, "grace", "TIME", "30s",
			"how long a rank that handles SIGTERM or Ctrl-C may go on, to write a checkpoint"),
		declare(&v.Profile, parseText, "profile", "FILE", "",
			"write there where the job's time went and who waited for whom, and print a summary"),
		declare(&v.Trace, parseText, "trace", "FILE", "",
			"write there a timeline of the first calls and messages, for Perfetto"),
		declare(&v.Hangs, parseHangs, "hangs", "ACTION", "end",
			"when every rank is blocked: report it and end the job, only report it, or do nothing (end, report or off)").choices("end", "report", "off"),
		declare(&v.Swap, parseSwitch, "swap", "", "on",
			"make programs that were built for another MPI load Tutti; --no-swap turns it off"),
		declare(&v.Starter, parseStarter, "starter", "NAME", "auto",
			"reach other hosts through ssh, srun, blaunch, qrsh or pbs_tmrsh; auto is the batch system's own within a batch job").
			choices("auto", "ssh", "srun", "blaunch", "qrsh", "pbs_tmrsh"),
		declare(&v.SSH, parseText, "ssh", "COMMAND", "ssh",
			"what runs a command on another host, given the host and the command"),
		declare(&v.SSHArgs, parseText, "ssh_args", "WORDS", "",
			"further arguments for ssh, such as -p 2222").alias("HYDRA_LAUNCH_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"),
		declare(&v.FanOut, parseCount, "fan_out", "N", "64",
			"the most hosts that one host starts itself, leaving the rest to those; 0 is no limit"),
	}
	compiler := []Setting{
		declare(&v.CC, parseText, "cc", "COMMAND", "cc",
			"the compiler that mpicc runs").alias("MPICH_CC", "OMPI_CC"),
		declare(&v.CXX, parseText, "cxx", "COMMAND", "c++",
			"the compiler that mpicxx runs").alias("MPICH_CXX", "OMPI_CXX"),
		declare(&v.FC, parseText, "fc", "COMMAND", "gfortran",
			"the compiler that mpifort runs").alias("MPICH_FC", "MPICH_F77", "OMPI_FC", "OMPI_F77", "OMPI_F90"),
	}
	return slices.Concat(inScope(Ranks, ranks), inScope(Ranks, algorithms(v)), inScope(Launcher, launcher), inScope(Compiler, compiler))
}

func inScope(scope Scope, table []Setting) []Setting {
	for i := range table {
		table[i].Scope = scope
	}
	return table
}

// Named returns the setting with a name, or nil.
func Named(name string) *Setting { return find(Table, name) }

func find(table []Setting, name string) *Setting {
	if i := slices.IndexFunc(table, func(s Setting) bool { return s.Name == name }); i >= 0 {
		return &table[i]
	}
	return nil
}

const prefix = "TUTTI_"

// Variable returns the name of the setting's environment variable.
func (s *Setting) Variable() string { return prefix + strings.ToUpper(s.Name) }

// Flag returns the launcher's flag without its dashes, or "" if there is none.
func (s *Setting) Flag() string {
	if s.Scope == Compiler || s.noFlag {
		return ""
	}
	return strings.ReplaceAll(s.Name, "_", "-")
}

// Field returns the address of the setting's value in v.
func (s *Setting) Field(v *Values) any { return find(tableFor(v), s.Name).field }

// Set parses text into v. An error names source, the flag or variable that held the text.
func (s *Setting) Set(v *Values, source, text string) error {
	return find(tableFor(v), s.Name).set(source, text)
}

func (s *Setting) set(source, text string) error {
	if err := s.parse(text); err != nil {
		return fault.New(fault.Arg, "%s is %q: %v", source, text, err)
	}
	return nil
}

// Lookup returns the text that the environment gives the setting and the
// variable that holds it, or the default and "".
func (s *Setting) Lookup(getenv func(string) string) (text, variable string) {
	own := s.Variable()
	if text := getenv(own); text != "" {
		return text, own
	}
	if text, variable := s.lookupMCA(getenv); text != "" {
		return text, variable
	}
	for _, name := range s.Aliases {
		if text := getenv(name); text != "" {
			return text, name
		}
	}
	return s.Default, ""
}

// Defaults returns the values that hold when nothing is set.
func Defaults() Values {
	v, _ := Load(func(string) string { return "" }) // a test checks that the defaults parse
	return v
}

// Load returns the values that the environment sets, and defaults for the rest.
func Load(getenv func(string) string) (Values, error) {
	var v Values
	for _, s := range tableFor(&v) {
		text, variable := s.Lookup(getenv)
		if err := s.set(variable, text); err != nil {
			return Values{}, err
		}
	}
	return v, nil
}
