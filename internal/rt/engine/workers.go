package engine

// Workers counts the goroutines that do tasks, such as writing to a file, while the program goes on. A worker
// starts transfers but never polls, so users' operators and the wait record stay with the program's own threads.
type Workers struct {
	engine *Engine
	count  int
}

// anyRunning reports whether a worker is not in Wait, so that the rank is not stuck.
func (ws *Workers) anyRunning() bool { return ws.count > ws.engine.sleepers.workers.Len() }
