package settings

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns "; did you mean X?", where X is lead and the name nearest to a mistyped word, or
// "" if no name is near.
func Suggest(word, lead string, names []string) string {
	suggestion, best := "", 2+len(word)/8
	for _, name := range names {
		a, b := strings.ToLower(word), strings.ToLower(name)
		distance := levenshtein.ComputeDistance(a, b)
		if len(a) >= 4 && strings.HasPrefix(b, a) {
			distance = min(distance, 2)
		}
		// The second test keeps every short word from matching every short name.
		if distance <= best && 2*distance <= len(name) && (suggestion == "" || distance < best) {
			suggestion, best = "; did you mean "+lead+name+"?", distance
		}
	}
	return suggestion
}

// Mistyped returns a line for each TUTTI_* variable in environ that is nearly a
// setting's. Others, such as a module file's TUTTI_ROOT, are the user's own.
func Mistyped(environ []string) (lines []string) {
	for _, entry := range environ {
		variable, _, _ := strings.Cut(entry, "=")
		word, ok := strings.CutPrefix(variable, prefix)
		if !ok {
			continue
		}
		var names []string
		for i := range Table {
			names = append(names, strings.ToUpper(Table[i].Name))
			ok = ok && Table[i].Variable() != variable
		}
		if hint := Suggest(word, prefix, names); ok && hint != "" {
			lines = append(lines, variable+" is not a setting and has no effect"+hint)
		}
	}
	return lines
}
