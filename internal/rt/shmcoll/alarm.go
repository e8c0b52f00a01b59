package shmcoll

import "math/bits"

// A rank that will sleep until a segment has reached some round sets that segment's alarm, and the owner then wakes it.
//
// The owner makes no fence between its post and its look at the alarm, which would take a third of a short
// broadcast's time. So it may miss the alarm just as the sleeper misses the post. A store is seen within
// microseconds; a sleeper therefore looks once more when AlarmDelay has passed, and only then sleeps for good.

// AlarmDelay is in nanoseconds.
const AlarmDelay = 1e6

// checkAlarm wakes those who sleep on the rank's segment, if it has got as far as one of them awaits.
func (v *View) checkAlarm(round uint64) {
	if v.own.Ptr().alarm.Load()-1 < round { // 0 wraps round
		v.wakeSleepers()
	}
}

func (v *View) wakeSleepers() {
	s, n := v.own.Ptr(), v.node.Ptr()
	s.alarm.Store(0)
	for word := 0; word*64 < n.Ranks; word++ {
		for set := s.sleepers[word].Swap(0); set != 0; set &= set - 1 {
			n.Wake(n.Block(word*64 + bits.TrailingZeros64(set)))
		}
	}
}

// SetAlarm asks to be woken when the view is Ready, and reports whether that changed anything, so that AlarmDelay starts afresh.
// The rank is marked as asleep already: if the owner takes its bit before the alarm is set, the wake-up ends the coming sleep.
func (v *View) SetAlarm() (changed bool) {
	s, index := v.awaited.segment.Ptr(), v.node.Ptr().Index
	bit := uint64(1) << (index % 64)
	changed = s.sleepers[index/64].Or(bit)&bit == 0
	for old := s.alarm.Load(); old-1 >= v.awaited.value; old = s.alarm.Load() {
		changed = true
		if s.alarm.CompareAndSwap(old, v.awaited.value) {
			break
		}
	}
	return changed
}
