package place

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The variables that can list the CPUs for OpenMP's threads.
const (
	placesVariable   = "OMP_PLACES"
	affinityVariable = "GOMP_CPU_AFFINITY"
)

// Numbers have at most four digits, which is enough for any machine.
const intervalPattern = `(?::(\d{1,4})(?::(-?\d{1,4}))?)?(?:,|$)` // a length and a stride

const (
	placeSyntax    = `^(!?)(\{[^{}]+\}|\d{1,4})` + intervalPattern
	resourceSyntax = `^(!?)(\d{1,4})` + intervalPattern
	affinitySyntax = `^(\d{1,4})(?:-(\d{1,4})(?::([1-9]\d{0,3}))?)?$`
)

// maxPlaced bounds the CPUs that a list may name, counting repeats.
const maxPlaced = 1 << 16

// parsePlaces returns the places that OMP_PLACES or GOMP_CPU_AFFINITY lists. It returns
// nil for a name such as "cores", and for a mistake, which OpenMP will report.
func parsePlaces(variable, list string) [][]int {
	if !strings.ContainsAny(list, "0123456789") {
		return nil
	}
	if variable == affinityVariable {
		return parseAffinity(list)
	}
	resource := regexp.MustCompile(resourceSyntax)
	return parseIntervals(regexp.MustCompile(placeSyntax), strings.Join(strings.Fields(list), ""), func(place string) []int {
		return slices.Concat(parseIntervals(resource, strings.Trim(place, "{}"), func(cpu string) []int { return []int{numberOr(cpu, 0)} })...)
	})
}

// parseIntervals reads a list whose items are "first[:length[:stride]]", or "!first" to leave one out.
func parseIntervals(item *regexp.Regexp, list string, parseFirst func(string) []int) (sets [][]int) {
	var excluded [][]int
	for total := 0; list != ""; {
		m := item.FindStringSubmatch(list)
		if m == nil {
			return nil
		}
		list = list[len(m[0]):]
		first, length, stride := parseFirst(m[2]), numberOr(m[3], 1), numberOr(m[4], 1)
		total += length * len(first)
		if first == nil || total > maxPlaced {
			return nil
		}
		if m[1] == "!" {
			excluded = append(excluded, first)
			continue
		}
		for i := range length {
			set := slices.Clone(first)
			for k := range set {
				set[k] += i * stride
			}
			sets = append(sets, set)
		}
	}
	return slices.DeleteFunc(sets, func(set []int) bool {
		return slices.ContainsFunc(excluded, func(other []int) bool { return slices.Equal(set, other) })
	})
}

// parseAffinity reads a list such as "0 3 4-15:2".
func parseAffinity(list string) (places [][]int) {
	item := regexp.MustCompile(affinitySyntax)
	for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		m := item.FindStringSubmatch(word)
		if m == nil || len(places) > maxPlaced {
			return nil
		}
		first := numberOr(m[1], 0)
		for cpu := first; cpu <= numberOr(m[2], first); cpu += numberOr(m[3], 1) {
			places = append(places, []int{cpu})
		}
	}
	return places
}

func numberOr(text string, absent int) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return absent
}

// formatPlaces is the inverse of parsePlaces.
func formatPlaces(variable string, places [][]int) string {
	var items []string
	for _, place := range places {
		var cpus []string
		for _, cpu := range place {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
		item := strings.Join(cpus, ",")
		if variable == placesVariable {
			item = "{" + item + "}"
		}
		items = append(items, item)
	}
	return strings.Join(items, ",")
}
