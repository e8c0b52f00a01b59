package launch

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/pmi"
	"github.com/tutti-mpi/tutti/internal/source"
)

// answerExtra takes a request that is not PMI-1's, and reports whether this was one. It keeps no other rank waiting.
func (n *node) answerExtra(c *child, request pmi.Message) bool {
	switch request.Get("cmd") {
	case "where":
		n.reply(c.rank, pmi.AnswerWhere(request, func(pid int, addr uintptr) string {
			return fault.Printable(n.sources.Find(source.MapOf(pid), addr).String())
		}))
	default:
		return false
	}
	return true
}
