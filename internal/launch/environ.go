package launch

import (
	"slices"
	"strings"
)

// merge joins lists of NAME=VALUE, keeping the last entry for each name.
func merge(lists ...[]string) (env []string) {
	at := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		if i, seen := at[nameOf(entry)]; seen {
			env[i] = entry
		} else {
			at[nameOf(entry)] = len(env)
			env = append(env, entry)
		}
	}
	return env
}

// lookup returns a getenv for a list of NAME=VALUE in which the last entry wins.
func lookup(env []string) func(string) string {
	return func(name string) string {
		for _, entry := range slices.Backward(env) {
			if key, value, _ := strings.Cut(entry, "="); key == name {
				return value
			}
		}
		return ""
	}
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}
