package handle

import (
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Status is MPI_Status.
type Status struct {
	low                uint32 // of the count of bytes
	high               uint32 // its upper bits, above a bit for "cancelled"
	Source, Tag, Error int32
}

// Set stores the status of a complete request, unless s is nil. It leaves Error alone, as every call must that does
// not return MPI_ERR_IN_STATUS.
//
//tutti:inline
func (s *Status) Set(from *engine.Status) {
	if s != nil {
		s.Source, s.Tag = from.Source, from.Tag
		s.SetBytes(from.Bytes)
		s.SetCancelled(from.Cancelled)
	}
}

// SetEmpty makes s, unless it is nil, the status of a null request.
func (s *Status) SetEmpty() {
	if s != nil {
		*s = Status{Source: MPI_ANY_SOURCE, Tag: MPI_ANY_TAG}
	}
}

// Bytes returns how much was received.
func (s *Status) Bytes() int { return int(s.high>>1)<<32 | int(s.low) }

// SetBytes sets what Bytes returns.
func (s *Status) SetBytes(n int) { s.low, s.high = uint32(n), uint32(n>>32)<<1|s.high&1 }

// Cancelled reports whether the request was cancelled.
func (s *Status) Cancelled() bool { return s.high&1 != 0 }

// SetCancelled sets what Cancelled returns.
func (s *Status) SetCancelled(cancelled bool) {
	s.high &^= 1
	if cancelled {
		s.high |= 1
	}
}

// Count returns how many elements of t were received, or MPI_UNDEFINED if that is not a whole number.
//
//tutti:inline
func (s *Status) Count(t *datatype.Type) int {
	switch bytes, size := s.Bytes(), t.Size(); {
	case bytes == 0:
		return 0
	case size == 0 || bytes%size != 0:
		return MPI_UNDEFINED
	default:
		return bytes / size
	}
}
