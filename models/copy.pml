/*
 * The cooperative copy (package cma): the receiver reads pieces of a message from the front
 * while the sender writes pieces from the back. A completed receive has every piece, the
 * sender never touches a buffer after that, and a receiver that sleeps is woken.
 *
 * The sender has sent the RTS of MESSAGES messages at once. Any system call may be refused.
 */

#define MESSAGES 2
#define PIECES 3

#define RANKS 2
#define RECEIVER 0

#define SHARED 1	/* | copy ID: 3 | the sender is writing: 1 | front: 2 | back: 2 | */
#define ASLEEP(rank) (2 + (rank))
#define PIECE(i) (ASLEEP(RANKS) + (i))	/* of the receive buffer, which all messages use */
#define WORDS PIECE(PIECES)

#include "memory.pml"
#include "doorbell.pml"

#define ONE_BACK 1
#define ONE_FRONT 4
#define WRITING 16
#define ONE_COPY 32
#define back(c) ((c) & 3)
#define front(c) ((c) / ONE_FRONT & 3)
#define copy_id(c) ((c) / ONE_COPY)

hidden byte piece_missing, wrong_buffer;

chan requests = [MESSAGES] of { byte };	/* CopyRequest packets in the ring, by copy ID */
byte receiving;	/* the message whose receive has not completed, or 0 */

#define can_read(c) (front(c) < back(c) && !refused)

/* Link.StartRead, and then Link.Read until it has closed the copy. */
active proctype receiver() {
	byte message, c, i;
	bool refused, swapped, flag_set;

	for (message : 1 .. MESSAGES) {
		receiving = message;
		store_atomic(SHARED, message * ONE_COPY + PIECES);
		if
		:: requests ! message
		:: skip	/* the message is short, or the ring is full */
		fi;
		do
		::	c = load(SHARED);
			if
			:: can_read(c) ->
				compare_and_swap(SHARED, c, c + ONE_FRONT, swapped);
				if
				:: swapped -> store_plain(PIECE(front(c)), message)
				:: swapped -> refused = true
				:: else
				fi
#ifndef NO_WRITING_CHECK
			:: !can_read(c) && c & WRITING ->
				if
				:: flag_set -> sleep(false); store_atomic(ASLEEP(_pid), 0); flag_set = false
				:: else -> store_atomic(ASLEEP(_pid), 1); flag_set = true
				fi
#endif
			:: else ->
				compare_and_swap(SHARED, c, message * ONE_COPY, swapped);
				if
				:: swapped -> break
				:: else
				fi
			fi
		od;

		/* After a refusal the whole message comes through the ring instead. */
		atomic {
			for (i : 0 .. PIECES - 1) {
				require(refused || load(PIECE(i)) == message, piece_missing)
			}
			receiving = 0
		}
		store_atomic(ASLEEP(_pid), 0);
		flag_set = false;
		if
		:: refused -> break	/* and so do later ones */
		:: else
		fi
	}
}

#ifdef NO_ID_CHECK
#define can_write(c) (front(c) < back(c) && !refused)
#else
#define can_write(c) (copy_id(c) == message && front(c) < back(c) && !refused)
#endif

/* Link.StartHelp and Link.Help, after which the engine's link.advance wakes the receiver. */
active proctype sender() {
	byte message, c;
	bool refused, swapped;

end:	do
	:: requests ? message
	:: message != 0 ->
		c = load(SHARED);
		if
		:: can_write(c) -> compare_and_swap(SHARED, c, c - ONE_BACK + WRITING, swapped)
		:: else -> message = 0
		fi;
		if
		:: swapped ->
			if
			:: atomic { require(receiving == message, wrong_buffer); store_plain(PIECE(back(c) - 1), message) }
			:: refused = true
			fi;
#ifdef NO_GIVE_BACK
			store_atomic(SHARED, memory[SHARED] & ~WRITING);
#else
			store_atomic(SHARED, (memory[SHARED] & ~WRITING) + (refused -> ONE_BACK : 0));
#endif
#ifndef NO_WAKE
			wake(RECEIVER);
#endif
			swapped = false
		:: else
		fi;
		c = 0
	od
}

STORE_BUFFERS
