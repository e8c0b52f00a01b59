package file

import (
	"slices"
	"strconv"
)

// Info looks up a hint. A nil Info has none.
type Info func(key string) (value string, given bool)

func (info Info) get(key string) string {
	if info != nil {
		if value, given := info(key); given {
			return value
		}
	}
	return ""
}

const (
	// leastWindow pays for a system call and an exchange, and stays in a core's cache between them.
	leastWindow = 1 << 20
	mostWindow  = 1 << 30
	// A kernel lets one rank write to a file at a time, so a few on a node keep it busy.
	aggregatorsOnNode = 4
)

// The choices of when to go in two phases, as ROMIO's hints name them.
const automatic, always, never = 0, 1, 2

var choices = [...]string{automatic: "automatic", always: "enable", never: "disable"}

// hints are the same on all ranks.
type hints struct {
	window, aggregators int
	choice              [2]int // for reading and for writing
	syncOnClose         int    // 1 or 0
	byTurn              []int  // the ranks: the first of each node, then the second, and so on
}

func defaultHints(block int, nodes []int32, syncOnClose bool) hints {
	h := hints{window: min(max(block, leastWindow), mostWindow), syncOnClose: truth(syncOnClose), byTurn: make([]int, len(nodes))}
	turns, taken := make([]int, len(nodes)), map[int32]int{}
	for rank, node := range nodes {
		h.byTurn[rank], turns[rank] = rank, taken[node]
		taken[node]++
		if turns[rank] < aggregatorsOnNode {
			h.aggregators++
		}
	}
	slices.SortStableFunc(h.byTurn, func(a, b int) int { return turns[a] - turns[b] })
	return h
}

// with returns the hints to bring to an agreement. Only the first rank's count, and one that makes no sense is passed over.
func (h hints) with(t team, info Info) hints {
	if t.Rank > 0 {
		return hints{byTurn: h.byTurn}
	}
	if n, err := strconv.Atoi(info.get("cb_buffer_size")); err == nil && n > 0 {
		h.window = min(n, mostWindow)
	}
	if n, err := strconv.Atoi(info.get("cb_nodes")); err == nil && n > 0 {
		h.aggregators = min(n, t.Size())
	}
	switch info.get("collective_buffering") {
	case "true":
		h.choice = [2]int{automatic, automatic}
	case "false":
		h.choice = [2]int{never, never}
	}
	if value := info.get("sync_on_close"); value == "true" || value == "false" {
		h.syncOnClose = truth(value == "true")
	}
	for i, key := range [...]string{"romio_cb_read", "romio_cb_write"} {
		if choice := slices.Index(choices[:], info.get(key)); choice >= 0 {
			h.choice[i] = choice
		}
	}
	return h
}

func (h *hints) words() []*int {
	return []*int{&h.window, &h.aggregators, &h.choice[0], &h.choice[1], &h.syncOnClose}
}

func permissions(info Info) uint32 {
	if bits, err := strconv.ParseUint(info.get("file_perm"), 8, 12); err == nil {
		return uint32(bits)
	}
	return 0o666
}

// SetHints changes those that info has. It is collective.
func (f *File) SetHints(info Info, caller uintptr) error {
	t, err := f.join(caller)
	if err != nil {
		return err
	}
	h := f.current().hints.with(t, info)
	if err := t.agree(nil, h.words()...); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.setup.hints = h
	return nil
}

// Hints returns those in use, as keys and values by turns.
func (f *File) Hints() []string {
	h := f.current().hints
	return []string{
		"filename", f.name, "cb_buffer_size", strconv.Itoa(h.window), "cb_nodes", strconv.Itoa(h.aggregators),
		"collective_buffering", strconv.FormatBool(h.choice != [2]int{never, never}),
		"romio_cb_read", choices[h.choice[0]], "romio_cb_write", choices[h.choice[1]],
		"sync_on_close", strconv.FormatBool(h.syncOnClose != 0),
	}
}
