/*
 * A rank's doorbell: its sleeper flag, and the futex on that flag. With SOCKET it
 * is the datagram socket that takes the futex's place in a job with a network.
 *
 * A model defines ASLEEP(rank), the flag's word, before it includes this file.
 * A lost wake-up leaves a rank blocked for ever: Spin reports an invalid end state.
 */

#ifdef SOCKET
byte datagrams[RANKS];
#else
bool in_futex[RANKS];
#endif

/* node.Node.Wake: MarkAwake, and then RankBlock.RingDoorbell. Only the caller that clears the flag makes the system call. */
inline wake(rank) {
	if
	:: load(ASLEEP(rank)) == 0
	:: else ->
		if
		:: d_step { fence && memory[ASLEEP(rank)] != 0; memory[ASLEEP(rank)] = 0 }
#ifdef SOCKET
			datagrams[rank]++
#else
			in_futex[rank] = false
#endif
		:: fence && memory[ASLEEP(rank)] == 0
		fi
	fi
}

/* node.Sleep.Run. It also returns once timed_out holds. */
inline sleep(timed_out) {
#ifdef SOCKET
	d_step { fence && (datagrams[_pid] > 0 || timed_out); datagrams[_pid] = datagrams[_pid] - (datagrams[_pid] > 0) }
#else
	d_step { fence; in_futex[_pid] = memory[ASLEEP(_pid)] }
	d_step { !in_futex[_pid] || timed_out; in_futex[_pid] = false }
#endif
}
