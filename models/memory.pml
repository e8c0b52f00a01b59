/*
 * Shared memory with a store buffer for each process.
 *
 * A load may pass the process's earlier stores, as on amd64. A plain store may
 * also pass earlier stores to other words, as on arm64. Loads are not reordered.
 * With UNBUFFERED every store is visible at once, which leaves room for longer runs.
 *
 * A model defines RANKS and WORDS before it includes this file, and declares its
 * ranks as its first processes, so that _pid is the rank. Word 0 is not used.
 */

/* Each fault is a variable that stays 0. It puts the fault's name in Spin's report. */
#define require(condition, fault) assert(fault || (condition))

typedef Store { byte word, value; bool release };
typedef Buffer { Store at[3] };	/* oldest first; a free entry has word 0 */

byte memory[WORDS];
Buffer buffer[RANKS];

/* A rank sees its own newest store to a word, even if no other rank does yet. */
#define buffered(rank, i, w, older) (buffer[rank].at[i].word == (w) -> buffer[rank].at[i].value : older)
#define seen_by(rank, w) buffered(rank, 2, w, buffered(rank, 1, w, buffered(rank, 0, w, memory[w])))
#define load(w) seen_by(_pid, w)

/* As a statement, this blocks until all of the rank's stores are visible. */
#define fence (buffer[_pid].at[0].word == 0)

hidden byte entry;

inline buffer_store(w, v, is_release) {
#ifdef UNBUFFERED
	memory[w] = v
#else
	d_step {
		buffer[_pid].at[2].word == 0;
		entry = (buffer[_pid].at[0].word != 0) + (buffer[_pid].at[1].word != 0);
		buffer[_pid].at[entry].value = v;
		buffer[_pid].at[entry].word = w;
		buffer[_pid].at[entry].release = is_release
	}
#endif
}

/* An ordinary assignment in Go. */
#define store_plain(w, v) buffer_store(w, v, false)

/* cpu.Publish: visible after all earlier stores, but later loads may pass it. */
#define store_release(w, v) buffer_store(w, v, true)

/* The operations of sync/atomic, which are sequentially consistent. */
#define store_atomic(w, v) d_step { fence; memory[w] = v }
#define swap(w, v, old) d_step { fence; old = memory[w]; memory[w] = v }
#define compare_and_swap(w, old, v, swapped) \
	d_step { fence; swapped = (memory[w] == (old)); memory[w] = (swapped -> (v) : memory[w]) }

#define entry_of(i) buffer[_pid - RANKS].at[i]
#define may_pass(i) (entry_of(i).word != 0 && !entry_of(i).release && \
	entry_of(i).word != entry_of(0).word && entry_of(i).word != entry_of(i - 1).word)

inline commit(i) {
	memory[entry_of(i).word] = entry_of(i).value;
	entry = i;
	do
	:: entry == 2 -> break
	:: else ->
		entry_of(entry).word = entry_of(entry + 1).word;
		entry_of(entry).value = entry_of(entry + 1).value;
		entry_of(entry).release = entry_of(entry + 1).release;
		entry++
	od;
	entry_of(2).word = 0;
	entry_of(2).value = 0;
	entry_of(2).release = false
}

/* A model ends with this line. It starts the processes that make buffered stores visible. */
#define STORE_BUFFERS \
	active [RANKS] proctype store_buffer() { \
	end:	do \
		:: d_step { entry_of(0).word != 0; commit(0) } \
		:: d_step { may_pass(1); commit(1) } \
		:: d_step { may_pass(2); commit(2) } \
		od \
	}
