package render

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

// ProgressPrinter shows progress: as a bar on a terminal, and elsewhere as a line for each stage and every few seconds.
type ProgressPrinter struct {
	To       io.Writer
	Terminal bool

	stage    string
	lastLine time.Time
	bar      *progressbar.ProgressBar
}

// Show shows how far the run has come. A failure to do so does not matter to the run.
func (m *ProgressPrinter) Show(p measure.Progress) {
	fresh := p.Stage != m.stage
	if m.Terminal {
		if fresh {
			m.Clear()
			m.bar = progressbar.NewOptions(p.Total, progressbar.OptionSetWriter(m.To), progressbar.OptionSetDescription(p.Stage),
				progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetWidth(20), progressbar.OptionSetRenderBlankState(true))
		}
		_ = m.bar.Set(p.Done)
	} else if fresh || time.Since(m.lastLine) >= 5*time.Second {
		m.lastLine = time.Now()
		fmt.Fprintf(m.To, "tutti: %s: %d of %d done\n", p.Stage, p.Done, p.Total)
	}
	m.stage = p.Stage
}

// Clear takes the bar off the screen.
func (m *ProgressPrinter) Clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
