package show

import (
	"encoding/json"

	"github.com/tutti-mpi/tutti/internal/bench"
)

// JSON returns the report for programs to read.
func JSON(r *bench.Report) ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return append(text, '\n'), err
}
