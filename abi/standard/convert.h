/* What libmpi_abi.so.1 and libmpi.so.40 add to abi/front. The core speaks MPICH's binary interface,
 * so each entry converts its arguments "in" to that, and its results "out".
 * The build writes the entries, as abi/internal/api/standard.go directs. abi/openmpi has the rest of libmpi.so.40. */
#ifndef TUTTI_CONVERT_H
#define TUTTI_CONVERT_H

#include <limits.h>
#include <stdlib.h>

#include "front.h"

#pragma GCC visibility push(hidden)

/* A number that is invalid in the program's interface may be a valid constant in MPICH's, as a tag of -1 is. Such a number
 * is displaced by this offset, so that the core rejects it. It is restored if it comes back, as in a message. */
enum { DISPLACED = -2000000000, DISPLACED_RANGE = 1 << 16 };

/* An output argument holds this until the core stores to it. */
enum { UNSET = INT_MIN };

#ifdef OPEN_MPI
#include "openmpi.h"
#else
enum { LAST_CORE_CODE = MPI_ERR_LASTCODE };
#define errorclass_in code_in
#endif

/* A handle that the program has made is the core's own number. Only the predefined ones differ. */
#include "families.h"

typedef int64_t conversion(int64_t);

/* Up to LAST_CORE_CODE, an error code of the core's is a class with the number of its message above it, as in
 * package bind. Beyond are those that the program has added, which are the same on both sides. */
enum { CLASS_MASK = 127 };

static inline bool is_displaced(int64_t value) { return llabs(value - DISPLACED) < DISPLACED_RANGE; }
static inline bool is_tool_error(int64_t class) { return class >= MPI_T_ERR_CANNOT_INIT && class <= MPI_T_ERR_PVAR_NO_ATOMIC; }

/* codes.c, here or in abi/openmpi */
conversion code_in, code_out, errorclass_in;
#define errorclass_out code_out

/* errors.c */
int finish_failed_call(const struct frame *frame);
void convert_message(int code, char *text, int *length);

/* Runs the error handler, if the core asks for that, and returns the call's error code. */
static inline int finish_call(const struct frame *frame)
{
	return __builtin_expect(frame->code || frame->handler != HANDLER_RETURN, 0) ? finish_failed_call(frame) : MPI_SUCCESS;
}

/* values.c */
void attribute_out(const struct frame *frame, void *value, size_t fortran_size, int found);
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

static inline int64_t amode_in(int64_t set) { return each_bit(set, amode_bit_in); }
static inline int64_t amode_out(int64_t set) { return each_bit(set, amode_bit_out); }
static inline int64_t assertion_in(int64_t set) { return each_bit(set, assertion_bit_in); }
static inline int64_t assertion_out(int64_t set) { return each_bit(set, assertion_bit_out); }

static inline int64_t pvars_in(int64_t handle) { return handle == (int64_t)MPI_T_PVAR_ALL_HANDLES ? 1 : handle; }

/* The core's status. Its count has the low half of the bytes, and then the high half above a bit for "cancelled".
 * The standard ABI's status keeps that in its first two hidden fields. */
struct status {
	int count[2], source, tag, error;
};

enum { NO_STATUS = 1 }; /* the core's MPI_STATUS_IGNORE */

static inline void status_blank(struct status *to, const MPI_Status *from)
{
#ifdef OPEN_MPI
	*to = (struct status){{from->bytes, from->bytes >> 32 << 1 | (from->cancelled & 1)}, UNSET, UNSET, UNSET};
#else
	*to = (struct status){{from->MPI_internal[0], from->MPI_internal[1]}, UNSET, UNSET, UNSET};
#endif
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
#ifdef OPEN_MPI
	to->cancelled = from->count[1] & 1;
	to->bytes = (uint64_t)((unsigned)from->count[1] >> 1) << 32 | (unsigned)from->count[0];
#else
	to->MPI_internal[0] = from->count[0];
	to->MPI_internal[1] = from->count[1];
#endif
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
	IN_FORTRAN = 16, /* a bit beside any of those */
};
enum { TAG_SHIFT = 56 };
int64_t tag_callback(uintptr_t function, enum adapter adapter);
int64_t object_out(uintptr_t tagged, int64_t object);
adapt_function adapt;

static inline enum adapter adapter_of(uintptr_t tagged) { return tagged >> TAG_SHIFT & ~IN_FORTRAN; }
static inline bool in_fortran(uintptr_t tagged) { return tagged >> TAG_SHIFT & IN_FORTRAN; }
static inline uintptr_t untagged(uintptr_t tagged) { return tagged & (((uintptr_t)1 << TAG_SHIFT) - 1); }

#pragma GCC visibility pop

#endif
