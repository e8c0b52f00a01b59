/* What libmpi_abi.so.1 adds to abi/front. The core speaks MPICH's binary interface,
 * so each entry converts its arguments "in" to that, and its results "out".
 * The build writes the entries, as abi/internal/api/standard.go directs. */
#ifndef TUTTI_CONVERT_H
#define TUTTI_CONVERT_H

#include <limits.h>
#include <stdlib.h>

#include "front.h"

#pragma GCC visibility push(hidden)

/* A number that is invalid in the standard ABI may be a valid constant in MPICH's, as a tag of -1 is. Such a number
 * is displaced by this offset, so that the core rejects it. It is restored if it comes back, as in a message. */
enum { DISPLACED = -2000000000, DISPLACED_RANGE = 1 << 16 };

/* An output argument holds this until the core stores to it. */
enum { UNSET = INT_MIN };

/* A handle that the program has made is the core's own number. Only the predefined ones differ. */
#include "families.h"

typedef int64_t conversion(int64_t);

/* errors.c */
conversion code_in, code_out;
int finish_failed_call(const struct frame *frame);
void convert_message(int code, char *text, int *length);

/* Runs the error handler, if the core asks for that, and returns the call's error code. */
static inline int finish_call(const struct frame *frame)
{
	return __builtin_expect(frame->code || frame->handler != HANDLER_RETURN, 0) ? finish_failed_call(frame) : MPI_SUCCESS;
}

/* values.c */
void attribute_out(int64_t key, void *value, int found);
void contents_out(MPI_Datatype datatype, int *integers);
void datatypes_out(MPI_Datatype *array, int capacity, const int *count);

/* arrays.c */
void *borrow(size_t size);
void give_back(void *memory);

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
	*to = (struct status){{from->MPI_internal[0], from->MPI_internal[1]}, UNSET, UNSET, UNSET};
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
	if (from->source != UNSET)
		to->MPI_SOURCE = rank_out(from->source);
	if (from->tag != UNSET)
		to->MPI_TAG = tag_out(from->tag);
	if (from->error != UNSET)
		to->MPI_ERROR = from->error ? code_out(from->error) : MPI_SUCCESS;
}

/* The core sees only a copy of a converted array, so the front declares the original to a memory checker. */
static inline void declare_array(const void *array, int64_t length, size_t size, const struct frame *frame)
{
	if (__builtin_expect(shared.check_access != NULL, 0) && length > 0)
		shared.check_access(array, length * size, 0, frame->caller);
}

/* These manage the converted copy of an array, which is on the stack if it is short. */
enum { MAX_ON_STACK = 128 };
#define COPY_ARRAY(type, array, length)               \
	int64_t array##_length = array ? (length) : 0; \
	declare_array(array, array##_length, sizeof *array, &frame); \
	type array##_short[MAX_ON_STACK], *array##_copy = array##_length <= MAX_ON_STACK ? array##_short : borrow(array##_length * sizeof(type))
#define EACH(array) for (int64_t i = 0; i < array##_length; i++)
#define FREE_COPY(array) if (array##_copy != array##_short) give_back(array##_copy)

/* callbacks.c. The core gets a callback with its adapter's number in the top byte of the address. */
enum adapter {
	ON_COMM = 1, ON_DATATYPE, ON_WIN, ON_FILE, ON_SESSION, /* their first argument is such a handle */
	OPERATOR, QUERY, CONVERSION, EVENT, EVENT_FREE, EVENT_DROPPED,
	RESULT, /* only its result needs converting */
};
enum { TAG_SHIFT = 56 };
int64_t tag_callback(uintptr_t function, enum adapter adapter);
int64_t object_out(uintptr_t tagged, int64_t object);
adapt_function adapt;

static inline uintptr_t untagged(uintptr_t tagged) { return tagged & (((uintptr_t)1 << TAG_SHIFT) - 1); }

#pragma GCC visibility pop

#endif
