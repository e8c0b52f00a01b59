// Package settings declares every setting once. Start at Table, which feeds the launcher's flags,
// the TUTTI_* variables, --mca, "tutti info" and the manual.
package settings

//go:generate go run ./gen ../../docs/settings.md

import (
	"strings"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Values holds one value for each setting.
type Values struct {
	UnexpectedLimit int // bytes
	SingleCopy      bool
	DirectCalls     bool
	Placement       bool
	Check           bool
	SyncOnClose     bool

	Tuning, ReportAlgorithms bool
	Algorithms               [plan.Kinds]string

	Transports Transports
	Interfaces Interfaces
	Ports      Ports
	TLS        bool
	Silence    time.Duration // 0 for no limit

	UniverseSize   Count         // 0 for the hosts' slots
	ConnectTimeout time.Duration // 0 for none
	Names          string

	Profile, Trace string
	Profiled       bool // not a setting: the launcher has given this rank counters for a profile

	BindTo         Level
	MapBy          Mapping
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
	Aliases []string // other MPIs' variables, read when Tutti's own is not set

	field  func(*Values) any
	noFlag bool
}

// Table lists every setting.
var Table = withAlgorithms([]Setting{
	{
		Name: "unexpected_limit", Scope: Ranks, Arg: "BYTES", Default: "32M",
		Help:  "payload a rank buffers for messages it has not asked for yet; takes K, M or G",
		field: func(v *Values) any { return &v.UnexpectedLimit },
	},
	{
		Name: "single_copy", Scope: Ranks, Default: "on",
		Help:  "let large messages use process_vm_readv",
		field: func(v *Values) any { return &v.SingleCopy },
	},
	{
		Name: "direct_calls", Scope: Ranks, Default: "on",
		Help:  "let calls from C skip cgo",
		field: func(v *Values) any { return &v.DirectCalls },
	},
	{
		Name: "placement", Scope: Ranks, Default: "on",
		Help:    "start ranks on separate cores, leaving each free to use every allowed CPU",
		Aliases: []string{"MV2_ENABLE_AFFINITY", "VIADEV_USE_AFFINITY"},
		field:   func(v *Values) any { return &v.Placement },
	},
	{
		Name: "transports", Scope: Ranks, Arg: "LIST", Default: "auto",
		Help:  "which of sm, tcp and ofi may be used, or after ^ which may not",
		field: func(v *Values) any { return &v.Transports },
	},
	{
		Name: "interfaces", Scope: Ranks, Arg: "LIST", Default: "all",
		Help:  "the interfaces or subnets that TCP may use, or after ^ those that it may not",
		field: func(v *Values) any { return &v.Interfaces },
	},
	{
		Name: "ports", Scope: Ranks, Arg: "FIRST-LAST", Default: "any",
		Help:  "the TCP ports to listen on; each rank of a host takes one",
		field: func(v *Values) any { return &v.Ports },
	},
	{
		Name: "tls", Scope: Ranks, Default: "off",
		Help:  "encrypt every TCP connection, and use no other network",
		field: func(v *Values) any { return &v.TLS },
	},
	{
		Name: "silence", Scope: Ranks, Arg: "TIME", Default: "30s",
		Help:  "end the job when a host has not answered for this long; 0 is never",
		field: func(v *Values) any { return &v.Silence },
	},
	{
		Name: "universe_size", Scope: Ranks, Arg: "N", Default: "0",
		Help:    "the value of MPI_UNIVERSE_SIZE; 0 is the slots of the job's hosts",
		Aliases: []string{"MPIEXEC_UNIVERSE_SIZE"},
		field:   func(v *Values) any { return &v.UniverseSize },
	},
	{
		Name: "connect_timeout", Scope: Ranks, Arg: "TIME", Default: "3m",
		Help:    "how long MPI_Comm_connect waits for an accept; 0 is for ever",
		Aliases: []string{"MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT", "MPIR_CVAR_CH3_COMM_CONNECT_TIMEOUT"},
		field:   func(v *Values) any { return &v.ConnectTimeout },
	},
	{
		Name: "names", Scope: Ranks, Arg: "FOLDER",
		Help:  "keep published names there, for other jobs to look up",
		field: func(v *Values) any { return &v.Names },
	},
	{
		Name: "tuning", Scope: Ranks, Default: "on",
		Help:  "time the algorithms of collectives that the program repeats, and use the fastest",
		field: func(v *Values) any { return &v.Tuning },
	},
	{
		Name: "report_algorithms", Scope: Ranks, Default: "off",
		Help:  "at the end, print which algorithm each blocking collective used, and why",
		field: func(v *Values) any { return &v.ReportAlgorithms },
	},
	{
		Name: "check", Scope: Ranks, Default: "off",
		Help:  "end the job at a mistake in its use of MPI that a normal run would hide; slow",
		field: func(v *Values) any { return &v.Check },
	},
	{
		Name: "sync_on_close", Scope: Ranks, Default: "on",
		Help:  "make MPI_File_close wait until what was written is on disk",
		field: func(v *Values) any { return &v.SyncOnClose },
	},
	{
		Name: "bind_to", Scope: Launcher, Arg: "LEVEL", Default: "none",
		Help:  "confine each rank to one hwthread, core, l2cache, l3cache, numa or package",
		field: func(v *Values) any { return &v.BindTo },
	},
	{
		Name: "map_by", Scope: Launcher, Arg: "LEVEL[:pe=N]", Default: "slot",
		Help:  "deal ranks out by slot, by node, or over a level of each host; pe=N confines each to N cores of its own",
		field: func(v *Values) any { return &v.MapBy },
	},
	{
		Name: "report_bindings", Scope: Launcher, Default: "off",
		Help:  "print where each rank starts and which CPUs it may use",
		field: func(v *Values) any { return &v.ReportBindings },
	},
	{
		Name: "tag_output", Scope: Launcher, Default: "off",
		Help:  "start each line of output with its rank",
		field: func(v *Values) any { return &v.TagOutput },
	},
	{
		Name: "timeout", Scope: Launcher, Arg: "TIME", Default: "0",
		Help:    "end the job after this many seconds, or a time such as 1h30m; 0 is never",
		Aliases: []string{"MPIEXEC_TIMEOUT"},
		field:   func(v *Values) any { return &v.Timeout },
	},
	{
		Name: "grace", Scope: Launcher, Arg: "TIME", Default: "30s",
		Help:  "how long a rank that handles SIGTERM or Ctrl-C may go on, to write a checkpoint",
		field: func(v *Values) any { return &v.Grace },
	},
	{
		Name: "profile", Scope: Launcher, Arg: "FILE",
		Help:  "write there where the job's time went and who waited for whom, and print a summary",
		field: func(v *Values) any { return &v.Profile },
	},
	{
		Name: "trace", Scope: Launcher, Arg: "FILE",
		Help:  "write there a timeline of the first calls and messages, for Perfetto",
		field: func(v *Values) any { return &v.Trace },
	},
	{
		Name: "hangs", Scope: Launcher, Arg: "ACTION", Default: "end",
		Help:  "when every rank is blocked: report it and end the job, only report it, or do nothing (end, report or off)",
		field: func(v *Values) any { return &v.Hangs },
	},
	{
		Name: "swap", Scope: Launcher, Default: "on",
		Help:  "make programs that were built for MPICH or MVAPICH load Tutti; --no-swap turns it off",
		field: func(v *Values) any { return &v.Swap },
	},
	{
		Name: "starter", Scope: Launcher, Arg: "NAME", Default: "auto",
		Help:  "reach other hosts through ssh or srun; auto is srun within a Slurm allocation",
		field: func(v *Values) any { return &v.Starter },
	},
	{
		Name: "ssh", Scope: Launcher, Arg: "COMMAND", Default: "ssh",
		Help:    "what runs a command on another host, given the host and the command",
		Aliases: []string{"OMPI_MCA_plm_rsh_agent"},
		field:   func(v *Values) any { return &v.SSH },
	},
	{
		Name: "ssh_args", Scope: Launcher, Arg: "WORDS",
		Help:    "further arguments for ssh, such as -p 2222",
		Aliases: []string{"OMPI_MCA_plm_rsh_args", "HYDRA_LAUNCH_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"},
		field:   func(v *Values) any { return &v.SSHArgs },
	},
	{
		Name: "fan_out", Scope: Launcher, Arg: "N", Default: "64",
		Help:  "the most hosts that one host starts itself, leaving the rest to those; 0 is no limit",
		field: func(v *Values) any { return &v.FanOut },
	},
	{
		Name: "cc", Scope: Compiler, Arg: "COMMAND", Default: "cc",
		Help:    "the compiler that mpicc runs",
		Aliases: []string{"MPICH_CC"},
		field:   func(v *Values) any { return &v.CC },
	},
	{
		Name: "cxx", Scope: Compiler, Arg: "COMMAND", Default: "c++",
		Help:    "the compiler that mpicxx runs",
		Aliases: []string{"MPICH_CXX"},
		field:   func(v *Values) any { return &v.CXX },
	},
	{
		Name: "fc", Scope: Compiler, Arg: "COMMAND", Default: "gfortran",
		Help:    "the compiler that mpifort runs",
		Aliases: []string{"MPICH_FC", "MPICH_F77"},
		field:   func(v *Values) any { return &v.FC },
	},
})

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
func (s *Setting) Field(v *Values) any { return s.field(v) }

// Lookup returns the text that the environment gives the setting and the
// variable that holds it, or the default and "".
func (s *Setting) Lookup(getenv func(string) string) (text, variable string) {
	for _, name := range append([]string{s.Variable()}, s.Aliases...) {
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
	for i := range Table {
		text, variable := Table[i].Lookup(getenv)
		if err := Table[i].Set(&v, variable, text); err != nil {
			return Values{}, err
		}
	}
	return v, nil
}
