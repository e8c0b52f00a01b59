package mpit

import (
	"strconv"
	"time"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Cvar is a control variable: a setting. Writing it has the effect of setting its environment variable.
type Cvar struct {
	entry
	setting     *settings.Setting
	datatype    handle.Handle
	enum, scope int
}

// minTextSize is the smallest buffer that a tool is told to provide for a cvar that is text.
const minTextSize = 1024

func listCvars() (all []Cvar) {
	for i := range settings.Table {
		s := &settings.Table[i]
		if s.Scope != settings.Ranks {
			continue
		}
		v := Cvar{entry: entry{s.Name, s.Help}, setting: s, datatype: handle.MPI_CHAR, scope: handle.MPI_T_SCOPE_ALL_EQ}
		switch s.Field(new(settings.Values)).(type) {
		case *bool:
			v.datatype, v.enum = handle.MPI_INT, boolEnum
		case *int:
			v.datatype = handle.MPI_COUNT
		case *time.Duration:
			v.datatype = handle.MPI_DOUBLE
		}
		// By now the front has used tls to choose a core, and the launcher has placed the ranks.
		if process() != nil || s.Name == "tls" || s.Name == "placement" {
			v.scope = handle.MPI_T_SCOPE_READONLY
		}
		all = append(all, v)
	}
	return all
}

// Environment variables: those that tools have set, and those that MPI read when it started. The state's lock guards them.
var written, atStart = map[string]string{}, map[string]string{}

// variable returns an environment variable as the process will see it when it starts, or saw it then.
func variable(name string) string {
	if text, ok := written[name]; ok {
		return text
	} else if process() != nil {
		return atStart[name]
	}
	return program.Libc.Getenv(name)
}

// CvarAt returns the cvar with an index.
func CvarAt(index int) (*Cvar, error) { return byIndex(catalog.cvars, index) }

// CvarGetNum implements MPI_T_cvar_get_num.
func CvarGetNum() (int, error) { return len(catalog.cvars), nil }

// CvarGetIndex implements MPI_T_cvar_get_index.
func CvarGetIndex(name string) (int, error) { return indexOf(catalog.cvars, name) }

// CvarGetInfo implements MPI_T_cvar_get_info.
func CvarGetInfo(v *Cvar, name uintptr, nameLen *int32, help uintptr, helpLen *int32) (verbosity int, t *handle.Datatype, enum, bind, scope int, err error) {
	v.describe(name, nameLen, help, helpLen)
	return handle.MPI_T_VERBOSITY_USER_BASIC, handle.Datatypes.Lookup(v.datatype), v.enum, handle.MPI_T_BIND_NO_OBJECT, v.scope, nil
}

// CvarHandle remembers the size of the buffer that the tool was told to provide.
type CvarHandle struct {
	*Cvar
	handle, count int
}

// CvarHandleAlloc implements MPI_T_cvar_handle_alloc.
func CvarHandleAlloc(k *Cvar, _ uintptr) (h, count int, err error) {
	v := &CvarHandle{Cvar: k, count: 1}
	if v.datatype == handle.MPI_CHAR {
		text, _ := v.setting.Lookup(variable)
		v.count = max(len(text)+1, minTextSize)
	}
	v.handle = newHandle(v)
	return v.handle, v.count, nil
}

// CvarHandleFree implements MPI_T_cvar_handle_free.
func CvarHandleFree(v *CvarHandle) error {
	delete(state.objects, v.handle)
	return nil
}

// CvarRead implements MPI_T_cvar_read.
func CvarRead(v *CvarHandle, to uintptr) error {
	var values settings.Values
	text, source := v.setting.Lookup(variable)
	if err := v.setting.Set(&values, source, text); err != nil {
		return err
	}
	switch value := v.setting.Field(&values).(type) {
	case *bool:
		program.Store(to, 4, handle.Bool(*value))
	case *int:
		program.Store(to, 8, *value)
	case *time.Duration:
		program.Array[float64](program.Write, to, 1)[0] = value.Seconds()
	default:
		program.StoreString(to, v.count, text)
	}
	return nil
}

// CvarWrite implements MPI_T_cvar_write.
func CvarWrite(v *CvarHandle, from uintptr) error {
	if v.scope == handle.MPI_T_SCOPE_READONLY || process() != nil {
		return fault.ToolSetNever
	}
	var text string
	switch v.datatype {
	case handle.MPI_INT:
		text = strconv.Itoa(program.Load(from, 4))
	case handle.MPI_COUNT:
		text = strconv.Itoa(program.Load(from, 8))
	case handle.MPI_DOUBLE:
		text = strconv.FormatFloat(program.Array[float64](program.Read, from, 1)[0], 'f', -1, 64)
	default:
		text = program.LoadString(from)
		if len(text) >= v.count {
			return fault.ToolInvalid
		}
	}
	values := settings.Defaults()
	if v.setting.Set(&values, v.name, text) != nil || core.CheckAlgorithms(values) != nil {
		return fault.ToolInvalid
	}
	written[v.setting.Variable()] = text
	return nil
}
