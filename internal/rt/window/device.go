package window

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/device"
)

// GPU memory takes the same routes as any other. The origin copies each operation's operands and result between its device and the host,
// and the target does so for its part (rmaop/device.go). A failure of the driver, on either side, is recorded like any other of an operation.
// Only a long put or get goes in one piece: as a message between nodes, and on a node through a mapping of the target's part.

// local returns the origin's buffer of a put or a get.
func (x *transfer) local() buffer.Buffer {
	if x.fetch {
		return x.result.Part(0, x.size)
	}
	return x.origin
}

// copyBetweenDevices makes the rest of a put or get, for a target that has an Offer. It returns its size, or 0 if it cannot.
func (w *State) copyBetweenDevices(t *Target, x *transfer, done int) (int, error) {
	n := x.size - done
	own, theirs := x.local().Part(done, n), buffer.Of(uintptr(x.offset), x.Count, x.Type).Part(done, n)
	if !own.OnDevice() || t.cannotMap {
		return 0, nil
	}
	if err := w.awaitApplied(t.Outbox, t.lastPosted); err != nil || t.Early(t.Fences) {
		return 0, err
	}
	addr, refusal := w.Engine.Devices.Map(t.Offer, w.peer(t), own.Addr())
	switch {
	case refusal != 0:
		t.cannotMap = true
		return 0, nil
	case x.fetch:
		t.Check(device.Copy(own, theirs.From(addr)))
	default:
		t.Check(device.Copy(theirs.From(addr), own))
	}
	return n, nil
}
