package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

//tutti:inline
func (c *Call) GetCount(s *handle.Status, t *handle.Datatype) (int, error) {
	return s.Count(t.Type), nil
}

func (c *Call) GetElements(s *handle.Status, t *handle.Datatype) (int, error) {
	if n, whole := t.Elements(s.Bytes()); whole {
		return n, nil
	}
	return handle.MPI_UNDEFINED, nil
}

func (c *Call) StatusSetElements(s *handle.Status, t *handle.Datatype, count int) error {
	bytes, err := t.Bytes(count)
	if err == nil {
		s.SetBytes(bytes)
	}
	return err
}

func (c *Call) TestCancelled(s *handle.Status) (bool, error) { return s.Cancelled(), nil }

func (c *Call) StatusSetCancelled(s *handle.Status, cancelled bool) error {
	s.SetCancelled(cancelled)
	return nil
}

func (c *Call) StatusGetSource(s *handle.Status) (int, error) { return int(s.Source), nil }
func (c *Call) StatusGetTag(s *handle.Status) (int, error)    { return int(s.Tag), nil }
func (c *Call) StatusGetError(s *handle.Status) (int, error)  { return int(s.Error), nil }

func (c *Call) StatusSetSource(s *handle.Status, source int) error {
	s.Source = int32(source)
	return nil
}

func (c *Call) StatusSetTag(s *handle.Status, tag int) error {
	s.Tag = int32(tag)
	return nil
}

func (c *Call) StatusSetError(s *handle.Status, code int) error {
	s.Error = int32(code)
	return nil
}

// StatusConvert copies a status between languages, which all lay it out alike.
func (c *Call) StatusConvert(from, to *handle.Status) error {
	if to == nil {
		return gocall.Errorf(fault.Arg, "the status to fill in is MPI_STATUS_IGNORE")
	}
	*to = *from
	return nil
}
