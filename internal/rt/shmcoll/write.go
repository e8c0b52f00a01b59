package shmcoll

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// postsAhead is how far ahead of the writer a post is prefetched at each round.
const postsAhead = 8

// Reserve returns where size bytes of the rank's post in a round of this pass go, or 0 if the caller must wait for room.
func (v *View) Reserve(round uint8, synchronizes bool, size int) uintptr {
	number := v.next + uint64(round)
	// Waiting for more room than is needed lets both sides work in long stretches.
	if number >= v.allDone+maxPosts && !v.allDoneBelow(number-maxPosts+1, number-maxPosts/2) {
		return 0
	}
	if size > InlineLimit {
		return v.reserveData(number, size, synchronizes)
	}
	v.payload = raw.Addr(&v.ownPost(round, synchronizes).inline)
	return v.payload
}

func (v *View) ownPost(round uint8, synchronizes bool) *Post {
	if synchronizes {
		return v.ownSync.Ptr().post(v.syncRounds + uint64(round))
	}
	return v.own.Ptr().post(v.next + uint64(round))
}

func (v *View) reserveData(number uint64, size int, synchronizes bool) uintptr {
	at, lastUse := v.placeData(size, synchronizes)
	if lastUse > v.allDone {
		// Wait for a quarter of the data slots more, so that both sides work in long stretches. But wait for no round beyond
		// this rank's own done: the others may need its next post to finish that, or may not have published it yet.
		wanted := min(v.lastUse(at, size+dataSize/4), v.published)
		if !v.allDoneBelow(lastUse, max(lastUse, wanted)) {
			return 0
		}
	}
	v.dataFree = at + cpu.WholeLines(size)
	for slot := at / dataSlotSize; slot*dataSlotSize < at+size; slot++ {
		v.usedUntil[slot%dataSlots] = number + 1
	}
	v.payload = raw.Addr(&v.own.Ptr().data) + uintptr(at)
	if !synchronizes {
		v.prefetchData(cpu.WholeLines(size))
	}
	return v.payload
}

// maxPrefetched is the longest payload whose successor's lines are prefetched.
const maxPrefetched = 4 << 10

// prefetchData takes back the n bytes that the next payload of a burst will fill, if no reader needs them.
func (v *View) prefetchData(n int) {
	if n <= maxPrefetched && v.dataFree+n <= dataSize && v.lastUse(v.dataFree, n) <= v.allDone {
		cpu.PrefetchForWrite(raw.Addr(&v.own.Ptr().data)+uintptr(v.dataFree), n/cpu.CacheLine)
	}
}

// placeData returns where a payload can go, and the round below which all members must first be done.
func (v *View) placeData(size int, synchronizes bool) (at int, lastUse uint64) {
	// Ranks that synchronize need little room, and stay in the cache if they go back to the start whenever it is free.
	if synchronizes && v.dataFree > size && v.lastUse(0, size) <= v.allDone {
		return 0, 0
	}
	if v.dataFree > 0 && v.usedUntil[(v.dataFree-1)/dataSlotSize%dataSlots] <= v.allDone { // the newest payload has been read, so all have
		return 0, 0
	}
	if v.dataFree+size <= dataSize {
		at = v.dataFree
	}
	return at, v.lastUse(at, size)
}

// lastUse returns the highest usedUntil of the data slots that start within a range of bytes.
func (v *View) lastUse(at, size int) (round uint64) {
	for slot := (at + dataSlotSize - 1) / dataSlotSize; slot*dataSlotSize < at+size; slot++ {
		round = max(round, v.usedUntil[slot%dataSlots])
	}
	return round
}

// allDoneBelow reports whether every member is done with the rounds below needed. If one is not, the view waits until it has reached wanted.
func (v *View) allDoneBelow(needed, wanted uint64) bool {
	lowest := v.next
	for i := range v.segments.Len {
		if s := v.segments.At(i); s != nil && s != v.own.Ptr() {
			done := s.done.Load()
			if done < needed {
				v.await(s, &s.done, wanted)
				return false
			}
			lowest = min(lowest, done)
		}
	}
	v.allDone = max(v.allDone, lowest)
	return true
}

// TryPost is Reserve, a copy and Publish, for a payload of at most InlineLimit bytes. It does nothing unless the post is known to be free.
//
//tutti:inline
func (v *View) TryPost(round uint8, synchronizes bool, addr uintptr, size, item int) bool {
	number, p := v.next+uint64(round), v.ownPost(round, synchronizes)
	if number >= v.allDone+maxPosts {
		return false
	}
	v.payload = raw.Addr(&p.inline)
	raw.CopyShort(v.payload, addr, size)
	v.publish(p, number, synchronizes, item)
	return true
}

// Publish shows the reserved post to its readers, with the size of the call's items.
func (v *View) Publish(round uint8, synchronizes bool, item int) {
	v.publish(v.ownPost(round, synchronizes), v.next+uint64(round), synchronizes, item)
}

// publish makes no fence: see alarm.go.
//
//tutti:inline
func (v *View) publish(p *Post, number uint64, synchronizes bool, item int) {
	p.Item = uint32(item)
	p.offset = uint32(v.payload - raw.Addr(p))
	cpu.Publish(&p.round, number)
	v.checkAlarms(number)
	v.readOnly = -1 // EndPass adds 1
	if synchronizes {
		return
	}
	// Like a ring's writer, this one takes its cache lines back ahead of time.
	if later := v.freePost(number + postsAhead); later != 0 {
		cpu.PrefetchForWrite(later, 1)
	}
	if number%cpu.PrefetchBatch == 0 {
		v.prefetchBurst(number)
	}
}

// freePost returns the address of a round's post, or 0 if a reader may still need what is there.
func (v *View) freePost(number uint64) uintptr {
	if number >= v.allDone+maxPosts {
		return 0
	}
	return raw.Addr(v.own.Ptr().post(number))
}

func (v *View) prefetchBurst(number uint64) {
	const batch = cpu.PrefetchBatch
	if v.freePost(number+2*batch-1) != 0 {
		cpu.PrefetchByStore(v.freePost(number+batch), batch)
		if later := v.freePost(number + 2*batch); later != 0 {
			cpu.PrefetchForWrite(later, batch)
		}
	}
}
