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
	// minChunk is large enough to pay for a system call and an exchange, and small enough to stay
	// in a core's cache between them.
	minChunk = 1 << 20
	maxChunk = 1 << 30
	// A kernel lets one rank write to a file at a time, so a few on a node keep it busy.
	aggregatorsOnNode = 4
)

// The values of ROMIO's hints for when to use two-phase I/O.
const automatic, always, never = 0, 1, 2

var twoPhaseModes = [...]string{automatic: "automatic", always: "enable", never: "disable"}

// hints are the same on all ranks.
type hints struct {
	chunk, aggregators int      // cb_buffer_size and cb_nodes
	twoPhaseMode       [2]int   // when to use two-phase I/O, for reading and for writing
	syncOnClose        int      // 1 or 0
	striping           striping // on Lustre
	aggregatorOrder    []int    // the first rank of each node, then the second of each, and so on
}

func defaultHints(block int, nodes []int32, syncOnClose bool) hints {
	h := hints{chunk: min(max(block, minChunk), maxChunk), syncOnClose: boolToInt(syncOnClose), aggregatorOrder: make([]int, len(nodes))}
	turns, taken := make([]int, len(nodes)), map[int32]int{}
	for rank, node := range nodes {
		h.aggregatorOrder[rank], turns[rank] = rank, taken[node]
		taken[node]++
		if turns[rank] < aggregatorsOnNode {
			h.aggregators++
		}
	}
	slices.SortStableFunc(h.aggregatorOrder, func(a, b int) int { return turns[a] - turns[b] })
	return h
}

// with returns h changed by info, ready for team.agree to spread. Only rank 0's hints count, so
// other ranks return zeros. Invalid values are ignored.
func (h hints) with(t team, info Info) hints {
	if t.Rank > 0 {
		return hints{aggregatorOrder: h.aggregatorOrder}
	}
	if n, err := strconv.Atoi(info.get("cb_buffer_size")); err == nil && n > 0 {
		h.chunk = min(n, maxChunk)
	}
	if n, err := strconv.Atoi(info.get("cb_nodes")); err == nil && n > 0 {
		h.aggregators = min(n, t.Size())
	}
	switch info.get("collective_buffering") {
	case "true":
		h.twoPhaseMode = [2]int{automatic, automatic}
	case "false":
		h.twoPhaseMode = [2]int{never, never}
	}
	if value := info.get("sync_on_close"); value == "true" || value == "false" {
		h.syncOnClose = boolToInt(value == "true")
	}
	for i, key := range [...]string{"romio_cb_read", "romio_cb_write"} {
		if twoPhaseMode := slices.Index(twoPhaseModes[:], info.get(key)); twoPhaseMode >= 0 {
			h.twoPhaseMode[i] = twoPhaseMode
		}
	}
	return h
}

func (h *hints) words() []*int {
	return []*int{&h.chunk, &h.aggregators, &h.twoPhaseMode[0], &h.twoPhaseMode[1], &h.syncOnClose, &h.striping.size, &h.striping.count}
}

func permissionsOf(info Info) int {
	if bits, err := strconv.ParseUint(info.get("file_perm"), 8, 12); err == nil {
		return int(bits)
	}
	return 0o666
}

// SetHints changes the hints that info has. It is collective.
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
	f.config.hints = h
	return nil
}

// Hints returns the hints in use, as alternating keys and values.
func (f *File) Hints() []string {
	h := f.current().hints
	all := []string{
		"filename", f.name, "cb_buffer_size", strconv.Itoa(h.chunk), "cb_nodes", strconv.Itoa(h.aggregators),
		"collective_buffering", strconv.FormatBool(h.twoPhaseMode != [2]int{never, never}),
		"romio_cb_read", twoPhaseModes[h.twoPhaseMode[0]], "romio_cb_write", twoPhaseModes[h.twoPhaseMode[1]],
		"sync_on_close", strconv.FormatBool(h.syncOnClose != 0),
	}
	if h.striping.size > 0 {
		all = append(all, "striping_unit", strconv.Itoa(h.striping.size))
	}
	if h.striping.count > 0 {
		all = append(all, "striping_factor", strconv.Itoa(h.striping.count))
	}
	return all
}
