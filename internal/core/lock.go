package core

// Locked calls f under the engine's lock. If the rank has been halted it returns the cause instead.
// It does not keep f, so a closure costs no allocation.
func (p *Process) Locked(f func() error) error {
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	return f()
}
