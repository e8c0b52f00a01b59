package show

import (
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"

	"github.com/tutti-mpi/tutti/internal/bench"
)

// Meter shows progress: as a bar on a terminal, and elsewhere as a line for each fifth of a stage.
type Meter struct {
	To       io.Writer
	Terminal bool

	last bench.Progress
	bar  *progressbar.ProgressBar
}

// Show shows how far the run has come. A failure to do so does not matter to the run.
func (m *Meter) Show(p bench.Progress) {
	fresh := p.Stage != m.last.Stage
	if m.Terminal {
		if fresh {
			m.Clear()
			m.bar = progressbar.NewOptions(p.Total, progressbar.OptionSetWriter(m.To), progressbar.OptionSetDescription(p.Stage),
				progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetWidth(20), progressbar.OptionSetRenderBlankState(true))
		}
		_ = m.bar.Set(p.Done)
	} else if fresh || 5*p.Done/p.Total > 5*m.last.Done/p.Total {
		fmt.Fprintf(m.To, "tutti: %s: %d of %d done\n", p.Stage, p.Done, p.Total)
	}
	m.last = p
}

// Clear takes the bar off the screen, until the next Show.
func (m *Meter) Clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
