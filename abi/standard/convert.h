/* What libmpi_abi.so.1 adds to abi/front. The core speaks MPICH's binary interface,
 * so each entry converts its arguments "in" to that, and its results "out".
 * The build writes the entries, as abi/internal/api/standard.go directs. */
#ifndef TUTTI_CONVERT_H
#define TUTTI_CONVERT_H

#include <limits.h>
#include <stdlib.h>

#include "front.h"

#pragma GCC visibility push(hidden)

/* A number that means nothing to the program may mean something to the core, as a tag of -1
 * does. Such a stray is moved far away, where the core refuses it, and moved back if it returns. */
enum { STRAY = -2000000000, STRAY_REACH = 1 << 16 };

/* A result holds this until the core stores it. */
enum { UNTOUCHED = INT_MIN };

/* A handle that the program has made is the core's own number. Only the predefined ones differ. */
#include "families.h"

typedef int64_t conversion(int64_t);

/* errors.c */
conversion code_in, code_out;
int conclude_badly(const struct frame *frame);
void restate(int code, char *text, int *length);

/* Runs the error handler, if the core asks for that, and returns the call's error code. */
static inline int conclude(const struct frame *frame)
{
	return __builtin_expect(frame->code || frame->handler != HANDLER_RETURN, 0) ? conclude_badly(frame) : MPI_SUCCESS;
}

/* values.c */
void attribute_out(int64_t key, void *value, int found);
void contents_out(MPI_Datatype datatype, int *integers);
void datatypes_out(MPI_Datatype *array, int room, const int *count);
void *allocate(int64_t count, size_t size);

/* Modes are sets of bits. */
static inline int64_t each_bit(int64_t set, conversion *convert)
{
	unsigned converted = 0;
	for (unsigned left = set; left; left &= left - 1)
		converted |= convert(left & -left);
	return (int)converted;
}

static inline int64_t mode_in(int64_t set) { return each_bit(set, mode_bit_in); }
static inline int64_t mode_out(int64_t set) { return each_bit(set, mode_bit_out); }

/* The core's status. The standard ABI's keeps the count in its first two hidden fields. */
struct status {
	int count[2], source, tag, error;
};

enum { NO_STATUS = 1 }; /* the core's MPI_STATUS_IGNORE */

static inline void status_blank(struct status *to, const MPI_Status *from)
{
	*to = (struct status){{from->MPI_internal[0], from->MPI_internal[1]}, UNTOUCHED, UNTOUCHED, UNTOUCHED};
}

static inline void status_in(struct status *to, const MPI_Status *from)
{
	status_blank(to, from);
	to->source = rank_in(from->MPI_SOURCE);
	to->tag = tag_in(from->MPI_TAG);
	to->error = from->MPI_ERROR ? code_in(from->MPI_ERROR) : MPI_SUCCESS;
}

static inline void status_out(MPI_Status *to, const struct status *from)
{
	to->MPI_internal[0] = from->count[0];
	to->MPI_internal[1] = from->count[1];
	if (from->source != UNTOUCHED)
		to->MPI_SOURCE = rank_out(from->source);
	if (from->tag != UNTOUCHED)
		to->MPI_TAG = tag_out(from->tag);
	if (from->error != UNTOUCHED)
		to->MPI_ERROR = from->error ? code_out(from->error) : MPI_SUCCESS;
}

/* The core cannot show a memory checker an array of which it has only a copy. */
static inline void declare_array(const void *array, int64_t length, size_t size, const struct frame *frame)
{
	if (__builtin_expect(shared.check_access != NULL, 0) && length > 0)
		shared.check_access(array, length * size, 0, frame->caller);
}

/* The core's copy of an array, which is on the stack if it is short. */
enum { SHORT = 128 };
#define BORROW(type, array, length)               \
	int64_t array##_length = array ? (length) : 0; \
	declare_array(array, array##_length, sizeof *array, &frame); \
	type array##_short[SHORT], *array##_copy = array##_length <= SHORT ? array##_short : allocate(array##_length, sizeof(type))
#define EACH(array) for (int64_t i = 0; i < array##_length; i++)
#define GIVE_BACK(array) if (array##_copy != array##_short) free(array##_copy)

/* callbacks.c. The core gets a callback with its adapter's number in the top byte of the address. */
enum adapter {
	ON_COMM = 1, ON_DATATYPE, ON_WIN, ON_FILE, ON_SESSION, /* their first argument is such a handle */
	OPERATOR, QUERY, CONVERSION, EVENT, EVENT_FREE, EVENT_DROPPED,
	RESULT, /* only that needs converting */
};
enum { MARK_SHIFT = 56 };
int64_t marked(uintptr_t function, enum adapter adapter);
int64_t object_out(uintptr_t marked, int64_t object);
adapt_function adapt;

static inline uintptr_t unmarked(uintptr_t marked) { return marked & (((uintptr_t)1 << MARK_SHIFT) - 1); }

#pragma GCC visibility pop

#endif
