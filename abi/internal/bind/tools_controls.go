package bind

import (
	"strconv"
	"time"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// control is a setting as a control variable. Writing one stands in for setting its environment variable.
type control struct {
	entry
	setting     *settings.Setting
	datatype    handle.Handle
	enum, scope int
}

// leastTextRoom is what a tool must provide to read a variable that is text.
const leastTextRoom = 1024

func listControls() (all []control) {
	for i := range settings.Table {
		s := &settings.Table[i]
		if s.Scope != settings.Ranks {
			continue
		}
		v := control{entry: entry{s.Name, s.Help}, setting: s, datatype: handle.MPI_CHAR, scope: handle.MPI_T_SCOPE_ALL_EQ}
		switch s.Field(new(settings.Values)).(type) {
		case *bool:
			v.datatype, v.enum = handle.MPI_INT, switchEnum
		case *int:
			v.datatype = handle.MPI_COUNT
		case *time.Duration:
			v.datatype = handle.MPI_DOUBLE
		}
		// The front has chosen a core by tls, and the launcher has placed the ranks.
		if process() != nil || s.Name == "tls" || s.Name == "placement" {
			v.scope = handle.MPI_T_SCOPE_READONLY
		}
		all = append(all, v)
	}
	return all
}

// variable returns an environment variable as the process will see it when it starts, or saw it then.
func (c *call) variable(name string) string {
	if text, written := tools.written[name]; written {
		return text
	} else if process() != nil {
		return tools.seen[name]
	}
	return c.libc.Getenv(name)
}

// startingVariable is variable for the process as it starts. It takes the lock itself.
func (c *call) startingVariable(name string) string {
	tools.Lock()
	defer tools.Unlock()
	text := c.variable(name)
	if text != "" {
		put(&tools.seen, name, text)
	}
	return text
}

func put(variables *map[string]string, name, text string) {
	if *variables == nil {
		*variables = map[string]string{}
	}
	(*variables)[name] = text
}

func (c *call) TCvarGetNum() (int, error)              { return len(tools.controls), nil }
func (c *call) TCvarGetIndex(name string) (int, error) { return named(tools.controls, name) }

func (c *call) TCvarGetInfo(index int, name uintptr, nameRoom *int32, help uintptr, helpRoom *int32) (verbosity int, t *handle.Datatype, enum, bind, scope int, err error) {
	v, err := listed(tools.controls, index)
	if err == nil {
		v.describe(name, nameRoom, help, helpRoom)
	}
	return handle.MPI_T_VERBOSITY_USER_BASIC, handle.Datatypes.Lookup(v.datatype), v.enum, handle.MPI_T_BIND_NO_OBJECT, v.scope, err
}

// controlHandle remembers how much room the tool was told to provide.
type controlHandle struct {
	*control
	count int
}

func (c *call) TCvarHandleAlloc(index int, _ uintptr) (token, count int, err error) {
	v, err := listed(tools.controls, index)
	if err != nil {
		return 0, 0, err
	}
	count = 1
	if v.datatype == handle.MPI_CHAR {
		text, _ := v.setting.Lookup(c.variable)
		count = max(len(text)+1, leastTextRoom)
	}
	return newToken(&controlHandle{v, count}), count, nil
}

func (c *call) TCvarHandleFree(token int) error {
	_, err := fromToken[controlHandle](token)
	if err == nil {
		delete(tools.tokens, token)
	}
	return err
}

func (c *call) TCvarRead(token int, to uintptr) error {
	v, err := fromToken[controlHandle](token)
	if err != nil {
		return err
	}
	var values settings.Values
	text, source := v.setting.Lookup(c.variable)
	if err := v.setting.Set(&values, source, text); err != nil {
		return err
	}
	switch value := v.setting.Field(&values).(type) {
	case *bool:
		storeAt(to, 4, truth(*value))
	case *int:
		storeAt(to, 8, *value)
	case *time.Duration:
		declared[float64](written, to, 1)[0] = value.Seconds()
	default:
		storeText(arg{word: int(to)}, v.count, text)
	}
	return nil
}

func (c *call) TCvarWrite(token int, from uintptr) error {
	v, err := fromToken[controlHandle](token)
	if err != nil {
		return err
	} else if v.scope == handle.MPI_T_SCOPE_READONLY || process() != nil {
		return fault.ToolSetNever
	}
	var text string
	switch v.datatype {
	case handle.MPI_INT:
		text = strconv.Itoa(int(declared[int32](read, from, 1)[0]))
	case handle.MPI_COUNT:
		text = strconv.Itoa(declared[int](read, from, 1)[0])
	case handle.MPI_DOUBLE:
		text = strconv.FormatFloat(declared[float64](read, from, 1)[0], 'f', -1, 64)
	default:
		text = c.text(arg{word: int(from)})
		if len(text) >= v.count {
			return fault.ToolInvalid
		}
	}
	values := settings.Defaults()
	if v.setting.Set(&values, v.name, text) != nil || core.CheckAlgorithms(values) != nil {
		return fault.ToolInvalid
	}
	put(&tools.written, v.setting.Variable(), text)
	return nil
}
