/*
 * A rank's mailbox (package mailbox, and window.State.EndFence): each operation is applied once, by the target,
 * its origin or the progress thread; none is applied before those of an earlier fence; and no origin sleeps for ever.
 *
 * Origin 0 leaves a put in its queue at a fence. After the fence both origins post a get and wait for it, while the
 * target may never poll again. A slot is published as a ring's is (see ring.pml), so there are no store buffers.
 */

#define require(condition, fault) assert(fault || (condition))

hidden byte stale, applied_twice;

#define IDLE 1
#define ASKED 2

/* Operation i of an origin is in slot 2 * origin + i. */
bool posted[4], finished[4];
byte fences_of[4];
#define oldest(origin) (2 * (origin) + applied[origin])
#define has_oldest(origin) (applied[origin] < 2 && posted[oldest(origin)])
#ifdef NO_EARLY_CHECK
#define early(slot) false
#else
#define early(slot) (fences_of[slot] == fences + 1)
#endif

bool locked[2];
byte applied[2], rounds[2];
byte asking, state = IDLE;
bool thread_sleeps;
byte arrived, fences;
bool put_is_there;

inline take(origin) {
#ifndef NO_LOCK
	d_step { !locked[origin]; locked[origin] = true }
#else
	skip
#endif
}

/* queue.apply and queue.finish. */
inline apply(origin, slot) {
	slot = oldest(origin);
	d_step {
		require(slot < 4 && !finished[slot], applied_twice);
		finished[slot] = true;
		require(slot == 0 || put_is_there, stale);
		put_is_there = true
	}
	posted[slot] = false;
	d_step { applied[origin]++; slot = 0 }
}

/* queue.applyAll, under the queue's lock. */
inline apply_all(origin, slot) {
	take(origin);
	do
	:: has_oldest(origin) && !early(oldest(origin)) -> apply(origin, slot)
	:: else -> break
	od;
	locked[origin] = false
}

inline post(slot, count) {
	fences_of[slot] = count;
	posted[slot] = true
}

/* Outbox.AskThread, and the sleep that follows. */
inline ask_thread() {
#ifndef ROUNDS_READ_LATE
	seen = rounds[_pid];
#endif
	asking = asking | 1 << _pid;
	if
	:: d_step { state == IDLE; state = ASKED }; thread_sleeps = false
	:: state != IDLE
	fi;
#ifdef ROUNDS_READ_LATE
	seen = rounds[_pid];
#endif
	d_step { rounds[_pid] != seen; seen = 0 }
}

active [2] proctype origin() {
	byte slot, seen, last = 2 * _pid + (_pid == 0);

	if
	:: _pid == 0 -> post(0, 0)
	:: else
	fi;
	arrived++;
	arrived == 3;
	post(last, 1);

	/* engine.RMA.DoWithoutTarget. */
	do
	:: !posted[last] -> break
	:: else ->
		take(_pid);
		if
		:: !has_oldest(_pid) -> locked[_pid] = false
		:: has_oldest(_pid) && early(oldest(_pid)) -> locked[_pid] = false; fences == 1
		:: has_oldest(_pid) && !early(oldest(_pid)) -> apply(_pid, slot); locked[_pid] = false
		:: has_oldest(_pid) && !early(oldest(_pid)) -> locked[_pid] = false; ask_thread()
		fi
	od
}

active proctype target() {
	byte slot;

	arrived++;
	if
	:: apply_all(1, slot)	/* a poll in the barrier */
	:: skip
	fi;
	arrived == 3;
#ifndef NO_DRAIN
	apply_all(0, slot);
#endif
	fences = 1;
	if
	:: apply_all(0, slot)
	:: skip
	fi
}

/* Inbox.runThread. */
active proctype thread() {
	byte slot, set, i;

	do
	::
#ifndef IDLE_AFTER_TAKING
		state = IDLE;
#endif
		d_step { set = asking; asking = 0 }
#ifdef IDLE_AFTER_TAKING
		state = IDLE;
#endif
		for (i : 0 .. 1) {
			if
			:: set >> i & 1 -> apply_all(i, slot); rounds[i]++
			:: else
			fi
		}
		set = 0;
		d_step { thread_sleeps = (state == IDLE); i = 0 }
end:		!thread_sleeps
	od
}
