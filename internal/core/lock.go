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

// locked is Locked for a function that also returns a value.
func locked[T any](p *Process, f func() (T, error)) (value T, err error) {
	err = p.Locked(func() (err error) {
		value, err = f()
		return err
	})
	return value, err
}

// unlessHalted is Locked for work that cannot fail, and that a halted rank can do without.
func (p *Process) unlessHalted(f func()) {
	_ = p.Locked(func() error {
		f()
		return nil
	})
}
