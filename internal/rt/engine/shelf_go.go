package engine

import (
	"math/bits"
	"syscall"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const boardSize = int(unsafe.Sizeof(Board{}))

// ShelfOffer is what a rank tells the others of its shelf for a communicator.
type ShelfOffer struct {
	Row   int64 // or -1 if it has none
	Round int64 // above any that the shelf has seen
}

// OfferShelf reserves a shelf, which Retire gives back. The board is nil if none is free.
func (e *Engine) OfferShelf() (*Board, ShelfOffer) {
	for b, next := first[Board](&e.retired), (*Board)(nil); b != nil; b = next {
		// A member that has moved on to another communicator only counts higher.
		next = raw.At[Board](uintptr(b.chain.next))
		if b.laggard(b.next) == nil {
			e.retired.remove(&b.chain)
			e.rowsTaken &^= 1 << b.row
			if b.shelves.cap > 0 {
				e.memory.free(b.shelves.items, 8*b.shelves.cap)
				e.memory.free(b.seats.items, 8*b.seats.cap)
			}
			e.memory.free(raw.Addr(b), boardSize)
		}
	}
	row := bits.TrailingZeros64(^e.rowsTaken)
	if row >= e.node.usableRows || e.mapRow(row) != 0 {
		return nil, ShelfOffer{Row: -1}
	}
	e.rowsTaken |= 1 << row
	b := raw.At[Board](e.memory.alloc(boardSize))
	*b = Board{row: row}
	b.own, b.ownSeats = e.shelf(row, e.node.index)
	b.next = b.own.Ptr().done.Load()
	return b, ShelfOffer{int64(row), int64(b.next) + 1}
}

// mapRow maps a row of collective segments, unless it is mapped already.
func (e *Engine) mapRow(row int) syscall.Errno {
	if e.rows[row] != 0 {
		return 0
	}
	size := rowSize(e.node.ranks)
	addr, errno := e.node.data.mapRange(RingsSize(e.node.ranks)+row*size, size)
	if errno == 0 {
		e.rows[row] = addr
	}
	return errno
}

func (e *Engine) shelf(row, index int) (raw.Ref[shelf], raw.Ref[seats]) {
	mustMap(0, e.mapRow(row))
	return raw.Ref[shelf](e.rows[row] + uintptr(seatsSize(e.node.ranks)+index*shelfSize)), raw.RefTo(raw.Index[seats](e.rows[row], index))
}

// UseBoard gives a communicator the shelves that its members have offered.
func (e *Engine) UseBoard(c *Comm, b *Board, offers []ShelfOffer) {
	b.shelves.grow(&e.memory, len(offers))
	b.seats.grow(&e.memory, len(offers))
	for rank, o := range offers {
		if index := e.node.indexOf(int(c.Peers[rank])); index >= 0 {
			*b.shelves.slot(rank), *b.seats.slot(rank) = e.shelf(int(o.Row), index)
			b.next = max(b.next, uint64(o.Round))
		}
	}
	b.seen, c.board = b.next, raw.RefTo(b)
	e.tellDone(b)
}

// Retire ends the use of a board. Its shelf is free again once the others have read all of it.
func (e *Engine) Retire(b *Board) {
	e.tellDone(b)
	e.retired.push(&b.chain)
}
