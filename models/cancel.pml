/*
 * The cancel flag (package cancelflag, and the engine's functions that are named below): a send that
 * waits for its receive is either cancelled or received, never both, and a flag is reused only
 * when no RTS names it any more.
 *
 * The sender has one request and one flag, and starts SENDS sends with them. A send
 * that finds the flag in use goes without, and the receiver must then answer its
 * cancellation. Every access to the flag is atomic, so there are no store buffers.
 */

#define SENDS 3

#define require(condition, fault) assert(fault || (condition))

hidden byte cancelled_and_received, wrongly_dropped, flag_lost;

/* A packet names the flag by its value before the flip, or has NO_FLAG. */
#define NO_FLAG 2
mtype = { RTS, CANCEL, MATCHED, DROPPED };
chan to_receiver = [2 * SENDS] of { mtype, byte, byte };	/* kind, send, flag */
chan to_sender = [2 * SENDS] of { mtype, byte };	/* kind, flag */

bit flag;
bool cancel_wanted[SENDS + 1], cancelled[SENDS + 1], received[SENDS + 1];

/* cancelflag.Table.Flip. Of the two ranks, the first to flip the flag wins. */
inline flip(before, won) {
#ifdef FLIP_NOT_ATOMIC
	won = (flag == before);
	flag = 1 - before
#else
	d_step { won = (flag == before); flag = 1 - before }
#endif
}

/* cancelflag.Pool.Put. */
inline reuse(before) {
	spare = 1 - before
}

inline complete_cancelled() {
	cancelled[send] = true;
	require(!received[send], cancelled_and_received)
}

active proctype sender() {
	byte send, spare, held = NO_FLAG, named;
	bool waiting, won;
	mtype kind;

	do
	:: !waiting && send < SENDS ->	/* link.fillRTS */
		send++;
		held = spare;
		spare = NO_FLAG;
		waiting = true;
		to_receiver ! RTS, send, held
#ifdef CANCEL_AFTER_ASKING
	:: waiting && (!cancel_wanted[send] || held != NO_FLAG && flag == held) ->
#else
	:: waiting && !cancel_wanted[send] ->	/* link.withdrawRTS */
#endif
		cancel_wanted[send] = true;
		if
		:: held != NO_FLAG ->
			flip(held, won);
			if
			:: won ->
				to_receiver ! CANCEL, send, held;
				complete_cancelled();
#ifdef REUSE_AT_ONCE
				reuse(held);
#endif
				held = NO_FLAG;
				waiting = false
			:: else
			fi
		:: else -> to_receiver ! CANCEL, send, NO_FLAG
		fi
	:: waiting && !cancel_wanted[send] ->	/* Engine.AskToCancel */
		cancel_wanted[send] = true;
		to_receiver ! CANCEL, send, NO_FLAG
	:: to_sender ? kind, named ->	/* link.handleCancelAck, or handleCTS or handleFIN; and rtsAnswered */
		if
		:: named != NO_FLAG ->	/* that send completed when it was cancelled */
#ifdef REUSE_AT_ONCE
			skip
#else
			reuse(named)
#endif
		:: else ->
			if
			:: held != NO_FLAG ->
				if
				:: kind == DROPPED -> flip(held, won)
				:: else
				fi;
				reuse(held);
				held = NO_FLAG
			:: else
			fi;
			if
			:: kind == DROPPED -> complete_cancelled()
			:: else
			fi;
			waiting = false
		fi
	:: timeout && !waiting && send == SENDS ->
		require(spare == flag, flag_lost);
		break
	od
}

/* The send's number is there only for the checks: the receiver knows a send by its request, which is always the same. */
chan unexpected = [SENDS] of { byte, byte };

active proctype receiver() {
	byte send, named;
	bool won;

end:	do
	:: to_receiver ? RTS, send, named -> unexpected ! send, named	/* link.handleRTS */
	:: to_receiver ? CANCEL, _, named ->	/* link.handleCancel */
		if
		:: named == NO_FLAG && unexpected ? [_, _] -> unexpected ? send, _; won = true
		:: named != NO_FLAG && unexpected ?? [_, eval(named)] -> unexpected ?? send, eval(named); won = true
		:: else -> won = false
		fi;
		require(!won || cancel_wanted[send], wrongly_dropped);
		if
		:: won || named != NO_FLAG -> to_sender ! DROPPED, named
		:: else
		fi
	:: unexpected ? send, named ->	/* Engine.findUncancelled, for a receive */
		if
		:: named != NO_FLAG -> flip(named, won)
		:: else -> won = true
		fi;
		if
		:: won ->
			received[send] = true;
			require(!cancelled[send], cancelled_and_received);
			to_sender ! MATCHED, NO_FLAG
		:: else -> require(cancel_wanted[send], wrongly_dropped)
		fi
	:: unexpected ? [_, _] ->	/* Engine.findUncancelled, for a probe */
		unexpected ? <send, named>;
		if
		:: named != NO_FLAG && flag != named ->
			unexpected ? _, _;
			require(cancel_wanted[send], wrongly_dropped)
		:: else
		fi
	od
}
