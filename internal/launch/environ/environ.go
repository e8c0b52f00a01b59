// Package environ works on environments, which are lists of NAME=VALUE in which the last entry for a name wins.
package environ

import (
	"slices"
	"strings"
)

// Name returns the NAME of an entry.
func Name(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// Merge joins environments, and keeps only the last entry for each name.
func Merge(lists ...[]string) (env []string) {
	index := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		if i, seen := index[Name(entry)]; seen {
			env[i] = entry
		} else {
			index[Name(entry)] = len(env)
			env = append(env, entry)
		}
	}
	return env
}

// Getenv returns a function like os.Getenv that reads env.
func Getenv(env []string) func(string) string {
	return func(name string) string {
		for _, entry := range slices.Backward(env) {
			if rest, found := strings.CutPrefix(entry, name); found && strings.HasPrefix(rest, "=") {
				return rest[1:]
			}
		}
		return ""
	}
}

// Without returns a copy of env that lacks the variables for whose names drop is true.
func Without(env []string, drop func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return drop(Name(entry)) })
}
