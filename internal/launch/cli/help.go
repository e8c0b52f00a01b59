package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Help returns the text of mpirun --help.
func Help(command string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage: %s [options] program [arguments] [: [options] program [arguments]]...\n\n", command)
	b.WriteString("Runs an MPI job, on this machine or on several. Options take one dash or two.\n\n")
	listOptions(&b, Own)
	b.WriteString("\nTurn a switch off like this: --placement=off\n\nThese options of Open MPI and MPICH work too:\n\n")
	listOptions(&b, Compatible)
	return b.String()
}

func listOptions(b *strings.Builder, kind Kind) {
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, o := range Options() {
		if o.Kind == kind {
			fmt.Fprintf(w, "  %s %s\t%s\n", Dashed(o.Names[0]), o.Arg, o.Help)
		}
	}
	w.Flush()
}

// Dashed returns an option's name as the manuals write it: with one dash if it is a letter, and otherwise two.
func Dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
