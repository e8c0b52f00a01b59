package device

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Mappings holds what a rank has mapped of other ranks: their scratch memory, and their parts of windows.
// An entry is found by its allocation's ID, so it is never stale. The caller makes one call at a time.
type Mappings struct {
	count   int
	uses    uint64
	entries [128]mapping
}

type mapping struct {
	peer      int32
	scratch   bool
	id        uint64
	gpu       [2]uint64
	remote    uintptr
	size      int
	local     uintptr // a device address
	localID   uint64
	contextID uint64
	lastUse   uint64
}

// imported is struct imported of cuda/driver.h.
type imported struct {
	address uintptr
	id      uint64
}

// Map returns a device address for a peer's offer, in the context of the device address near. It is good until the next call.
// LastErr does not report a refusal, unless the caller has it Recorded.
func (m *Mappings) Map(o *Offer, peer int32, near uintptr) (uintptr, Result) {
	c := contextOf(near)
	m.uses++
	for i := range m.count {
		if e := &m.entries[i]; e.peer == peer && e.id == o.ID && contextOf(e.local) == c && e.contextID == c.id.Load() {
			e.lastUse = m.uses
			return e.local + uintptr(o.Offset), 0
		}
	}
	for i := m.count - 1; i >= 0; i-- {
		if e := &m.entries[i]; e.peer == peer && e.replacedBy(o) {
			m.unmap(i)
		}
	}
	if m.count == len(m.entries) {
		m.unmap(m.leastRecent())
	}
	mutex.Lock()
	c.ipcHandle = o.Handle
	result := c.open()
	if result == 0 {
		result = c.try(driver.Map, raw.Addr(&c.ipcHandle), raw.Addr(&c.imported))
	}
	local, localID := c.addressOf(c.imported.address), c.imported.id
	mutex.Unlock()
	if result != 0 {
		return 0, result
	}
	m.entries[m.count] = mapping{peer, o.Scratch, o.ID, o.GPU, buffer.Bare(o.Base), o.Size, local, localID, c.id.Load(), m.uses}
	m.count++
	return local + uintptr(o.Offset), 0
}

// replacedBy reports whether an offer suggests that the mapped memory has gone with its owner's context: it is at the same
// addresses, which the driver may refuse to map twice, or it is new scratch memory on the same GPU. A mapping that is still wanted is made again.
func (e *mapping) replacedBy(o *Offer) bool {
	base := buffer.Bare(o.Base)
	overlaps := e.remote < base+uintptr(o.Size) && base < e.remote+uintptr(e.size)
	return e.id != o.ID && (overlaps || e.scratch && o.Scratch && e.gpu == o.GPU)
}

func (m *Mappings) leastRecent() (index int) {
	for i := range m.count {
		if m.entries[i].lastUse < m.entries[index].lastUse {
			index = i
		}
	}
	return index
}

// Drop unmaps a peer's offer, wherever it is mapped. For nil it unmaps all the peer's memory.
func (m *Mappings) Drop(o *Offer, peer int32) {
	for i := m.count - 1; i >= 0; i-- {
		if e := &m.entries[i]; e.peer == peer && (o == nil || e.id == o.ID) {
			m.unmap(i)
		}
	}
}

// Clear unmaps everything.
func (m *Mappings) Clear() {
	for m.count > 0 {
		m.unmap(m.count - 1)
	}
}

// unmap removes an entry, and ends its mapping unless that has gone with its context.
func (m *Mappings) unmap(i int) {
	e := &m.entries[i]
	if c := contextOf(e.local); c.id.Load() == e.contextID {
		c.try(driver.Unmap, buffer.Bare(e.local), uintptr(e.localID))
	}
	m.count--
	*e = m.entries[m.count]
}
