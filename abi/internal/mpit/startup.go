package mpit

// MPI_Init and MPI_Session_init call these functions to learn what tools have asked for before them.

// Threaded reports whether a tool's thread may call at any time, so that the engine needs its lock.
func Threaded() bool {
	state.Lock()
	defer state.Unlock()
	return state.threaded
}

// Getenv returns an environment variable, or the value that a tool has written to its cvar.
// It remembers the answer, which is what the cvar reads as from then on.
func Getenv(name string) string {
	state.Lock()
	defer state.Unlock()
	text := variable(name)
	if text != "" {
		atStart[name] = text
	}
	return text
}

// ProcessStarted turns the rank's counters on if a tool already has a pvar handle.
func ProcessStarted() error {
	state.Lock()
	defer state.Unlock()
	if !state.counting {
		return nil
	}
	return startCounting()
}
