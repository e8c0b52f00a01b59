/*
 * Package ring: every packet arrives once, in order and whole, nothing is
 * overwritten before it has been read, and a writer that has no room always gets some.
 *
 * The writer sends for ever, and picks each payload's size. Counts wrap round, as
 * they do in the code. Sizes are in cache lines; a payload of size 0 is in its slot.
 * The reader zeroes what it has read, which the code does not, so that the writer
 * can tell whether it overwrites anything.
 */

#define SLOTS 4
#define DATA 4
#define wrap(count) ((count) & 7)

/*
 * The reader reports once this much is unreported. The sizes are the tightest that
 * work: (DATA_BATCH - 1) unreported + (MAX_PAYLOAD - 1) skipped + MAX_PAYLOAD = DATA.
 */
#define SLOT_BATCH 2
#define DATA_BATCH 2
#ifdef PAYLOAD_TOO_LONG
#define MAX_PAYLOAD 3
#else
#define MAX_PAYLOAD 2
#endif

#define SLOTS_READ 1
#define DATA_READ 2
#define STAMP(n) (3 + (n) % SLOTS)
#define HEADER(n) (3 + SLOTS + (n) % SLOTS)	/* the rest of the slot: the payload's size, and bytes of the message */
#define LINE(offset) (3 + 2 * SLOTS + (offset))
#define WORDS LINE(DATA)
#define RANKS 2

#include "memory.pml"

#define payload(n) ((n) + 1)

/* end.place, by which both ends work out where the next payload starts. */
#ifdef NO_WRAP_CHECK
#define place position
#else
#define place (position % DATA + size > DATA -> wrap(position + DATA - position % DATA) : position)
#endif

hidden byte overwritten, torn, out_of_bounds;

#define has_slot (wrap(next - slots_read) < SLOTS)
#define has_data (wrap(start - data_read) + size <= DATA)

active proctype writer() {
	byte next, position, slots_read, data_read, size, start, i;

	do
	::	/* writer.reserve. It loads the reader's counts only when its copies leave no room. */
#ifndef NO_SLOT_CHECK
		do
		:: has_slot -> break
		:: d_step { !has_slot && load(SLOTS_READ) != slots_read; slots_read = load(SLOTS_READ) }
		od;
#endif
		atomic {
			select (size : 0 .. MAX_PAYLOAD);
			start = place
		}
#ifndef NO_DATA_CHECK
		do
		:: has_data -> break
		:: d_step { !has_data && load(DATA_READ) != data_read; data_read = load(DATA_READ) }
		od;
#endif

		/* Pair.SendEager or SendData fills the packet in, and writer.publish stores its sequence number. */
		atomic {
			position = wrap(start + size);
			require(start % DATA + size <= DATA, out_of_bounds);
			require(load(HEADER(next)) == 0, overwritten);
			store_plain(HEADER(next), 16 * size + payload(next));
			for (i : 1 .. size) {
				require(load(LINE(start % DATA + i - 1)) == 0, overwritten);
				store_plain(LINE(start % DATA + i - 1), payload(next))
			}
			size = 0; start = 0; i = 0
		}
		atomic {
#ifdef NO_STAMP_RELEASE
			store_plain(STAMP(next), wrap(next + 1));
#else
			store_atomic(STAMP(next), wrap(next + 1));
#endif
			next = wrap(next + 1)
		}
	od
}

#ifdef NO_DATA_REPORT
#define report_due (wrap(next - slots_reported) >= SLOT_BATCH)
#else
#define report_due (wrap(next - slots_reported) >= SLOT_BATCH || wrap(position - data_reported) >= DATA_BATCH)
#endif

active proctype reader() {
	byte next, position, slots_reported, data_reported, size, start, i;

	do
	::	/* reader.peek */
#ifdef NO_SEQUENCE_CHECK
		load(STAMP(next)) != 0;
#else
		load(STAMP(next)) == wrap(next + 1);
#endif
		/* Pair.Payload and Pair.Consume */
		atomic {
			size = load(HEADER(next)) / 16;
			require(load(HEADER(next)) % 16 == payload(next), torn);
			memory[HEADER(next)] = 0;
			start = place;
			for (i : 1 .. size) {
				require(load(LINE(start % DATA + i - 1)) == payload(next), torn);
				memory[LINE(start % DATA + i - 1)] = 0
			}
			next = wrap(next + 1);
			position = wrap(start + size);
			size = 0; start = 0; i = 0
		}
		/* reader.report */
		if
		:: atomic {
				report_due;
				slots_reported = next;
				data_reported = position;
				store_atomic(DATA_READ, position)
			}
			store_atomic(SLOTS_READ, next)
		:: else
		fi
	od
}

STORE_BUFFERS
