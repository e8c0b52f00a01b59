package stdio

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// Format says where the ranks' output goes, and what starts each line. Its patterns are those of source.expand.
type Format struct {
	Timestamp, Tag bool
	Prefix         string    // a pattern, which takes the place of the tag
	Merge          bool      // standard error goes to standard output
	Files          [2]string // patterns for the files of standard output and error, or ""
	Copy           bool      // what goes to a file also goes to mpirun's own output
}

// Ranks says where a job's ranks run.
type Ranks struct {
	Nodes []int    // by rank, counted from 0
	Names []string // by rank, or nil if all are on this host
}

// source is what a pattern can say of a stream.
type source struct {
	rank, padded, host string
	job, node          int
}

func (c *Console) source(s message.Stream) source {
	from := source{rank: "all", padded: "all", host: c.hostname(), job: s.Job}
	if s.Rank != message.None {
		from.job, from.node, from.rank = c.spawnedJob, c.ranks.Nodes[s.Rank], strconv.Itoa(s.Rank)
		from.padded = fmt.Sprintf("%0*d", len(strconv.Itoa(len(c.ranks.Nodes))), s.Rank)
		if c.ranks.Names != nil && c.ranks.Names[s.Rank] != "localhost" {
			from.host = c.ranks.Names[s.Rank]
		}
	}
	return from
}

func hostname() string {
	name, _ := os.Hostname() // it is only a label
	return name
}

// expand appends a pattern to text. MPICH's %r, %g, %p, %h and %t are the rank, the spawned job's number, the host's number, its
// name, and the seconds that have elapsed. %R and %G are the rank and the job as in the names of Open MPI's files.
func (s source) expand(text []byte, pattern string, elapsed time.Duration) []byte {
	for i := 0; i < len(pattern); i++ {
		if pattern[i] != '%' || i+1 == len(pattern) {
			text = append(text, pattern[i])
			continue
		}
		i++
		switch pattern[i] {
		case 'r':
			text = append(text, s.rank...)
		case 'R':
			text = append(text, s.padded...)
		case 'g':
			text = fmt.Append(text, s.job)
		case 'G':
			text = fmt.Append(text, s.job+1)
		case 'p':
			text = fmt.Append(text, s.node)
		case 'h':
			text = append(text, s.host...)
		case 't':
			text = fmt.Append(text, int(elapsed.Seconds()))
		case '%':
			text = append(text, '%')
		default:
			text = append(text, pattern[i-1:i+1]...)
		}
	}
	return text
}

// tagger returns the function that gives the start of a stream's lines, or nil if they have none.
func (c *Console) tagger(s message.Stream) func() []byte {
	pattern := c.format.Prefix
	if pattern == "" && c.format.Tag {
		pattern = "[%r] "
		if c.spawnedJob != 0 {
			pattern = "[%g.%r] "
		}
	}
	if pattern == "" && !c.format.Timestamp || s.Rank == message.None { // a spawned job has tagged its own lines
		return nil
	}
	from := c.source(s)
	return func() (tag []byte) {
		if c.format.Timestamp {
			tag = time.Now().AppendFormat(tag, "["+time.ANSIC+"] ")
		}
		return from.expand(tag, pattern, time.Since(proc.StartTime))
	}
}
