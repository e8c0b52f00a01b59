package fault

import (
	"strconv"
	"strings"
)

// Printable returns a name from the user's program with '?' in place of each unprintable character.
func Printable(name string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, name)
}
