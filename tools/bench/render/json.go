package render

import (
	"encoding/json"

	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

// JSON returns the report for programs to read.
func JSON(r *measure.Report) ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return append(text, '\n'), err
}
