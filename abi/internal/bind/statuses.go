package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
)

func (c *call) GetElements(s *handle.Status, t *handle.Datatype) (int, error) {
	if n, whole := t.Elements(s.Bytes()); whole {
		return n, nil
	}
	return handle.MPI_UNDEFINED, nil
}

func (c *call) StatusSetElements(s *handle.Status, t *handle.Datatype, count int) error {
	bytes, err := t.Bytes(count)
	if err == nil {
		s.SetBytes(bytes)
	}
	return err
}

func (c *call) TestCancelled(s *handle.Status) (bool, error) { return s.Cancelled(), nil }

func (c *call) StatusSetCancelled(s *handle.Status, cancelled bool) error {
	s.SetCancelled(cancelled)
	return nil
}

func (c *call) StatusGetSource(s *handle.Status) (int, error) { return int(s.Source), nil }
func (c *call) StatusGetTag(s *handle.Status) (int, error)    { return int(s.Tag), nil }
func (c *call) StatusGetError(s *handle.Status) (int, error)  { return int(s.Error), nil }

func (c *call) StatusSetSource(s *handle.Status, source int) error {
	s.Source = int32(source)
	return nil
}

func (c *call) StatusSetTag(s *handle.Status, tag int) error {
	s.Tag = int32(tag)
	return nil
}

func (c *call) StatusSetError(s *handle.Status, code int) error {
	s.Error = int32(code)
	return nil
}

// StatusConvert copies a status between languages, which all lay it out alike.
func (c *call) StatusConvert(from, to *handle.Status) error {
	if to == nil {
		return fault.New(fault.Arg, "the status to fill in is MPI_STATUS_IGNORE")
	}
	*to = *from
	return nil
}
