package launch

import (
	"path/filepath"
	"slices"
	"strings"
)

// Ranks write to pipes, for which most runtimes keep output back. The library sees to C's stdio.

// pythonFolder, under the prefix, has a module that sets Python to line buffering. With
// PYTHONUNBUFFERED instead, Python would drop the rest of a write that a signal interrupts.
const pythonFolder = "/lib/tutti/python"

// lineBuffered returns env with what makes gfortran's runtime and Python write each line at once.
func lineBuffered(env []string) ([]string, error) {
	prefix, err := Prefix()
	if err != nil {
		return nil, err
	}
	folders := filepath.SplitList(lookup(env)("PYTHONPATH"))
	folders = slices.DeleteFunc(folders, func(folder string) bool { return strings.HasSuffix(folder, pythonFolder) }) // an enclosing job's
	path := strings.Join(slices.Insert(folders, 0, prefix+pythonFolder), ":")
	return merge([]string{"GFORTRAN_UNBUFFERED_PRECONNECTED=y"}, env, []string{"PYTHONPATH=" + path}), nil
}
