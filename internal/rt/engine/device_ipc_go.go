package engine

// EndMappings unmaps all the device memory of other ranks, which may then destroy their contexts. It takes the lock itself.
func (d *Devices) EndMappings() {
	d.engine.Lock()
	defer d.engine.Unlock()
	if d.mappings != 0 {
		d.mappings.Ptr().Clear()
	}
}
