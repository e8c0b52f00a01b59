/* Adapters for the program's callbacks. They convert the arguments to the standard ABI's, and the error code back. */
#include "convert.h"

struct shared shared = {
	SHARED_DEFAULTS, .adapt = adapt, .code_out = code_out, .unweighted = MPI_UNWEIGHTED, .weights_empty = MPI_WEIGHTS_EMPTY,
};

/* Implements MPI_COMM_DUP_FN and the other predefined copy callbacks, which are one constant in this ABI. */
static int duplicate(intptr_t old, int keyval, void *extra_state, void *value, void **copy, int *flag)
{
	(void)old, (void)keyval, (void)extra_state;
	*copy = value;
	*flag = 1;
	return MPI_SUCCESS;
}

int64_t tag_callback(uintptr_t function, enum adapter adapter)
{
	if (function == (uintptr_t)MPI_COMM_DUP_FN)
		return (uintptr_t)duplicate;
	return function ? function | (uintptr_t)adapter << TAG_SHIFT : 0;
}

/* Converts the first argument of a callback, if that is a handle. */
int64_t object_out(uintptr_t tagged, int64_t object)
{
	static conversion *const of[] = {
		[ON_COMM] = comm_out, [ON_DATATYPE] = datatype_out, [ON_WIN] = win_out, [ON_FILE] = file_out, [ON_SESSION] = session_out,
	};
	enum adapter adapter = tagged >> TAG_SHIFT;

	return adapter >= ON_COMM && adapter <= ON_SESSION ? of[adapter](object) : object;
}

static int operate(uintptr_t function, void *in, void *inout, MPI_Count count, int type, int large)
{
	MPI_Datatype datatype = (MPI_Datatype)datatype_out(type);

	if (large)
		((MPI_User_function_c *)function)(in, inout, &count, &datatype);
	else
		((MPI_User_function *)function)(in, inout, &(int){count}, &datatype);
	return MPI_SUCCESS;
}

static int query(uintptr_t function, void *extra_state, struct status *status)
{
	MPI_Status given = {0};

	status_out(&given, status);
	int code = ((MPI_Grequest_query_function *)function)(extra_state, &given);
	status_in(status, &given);
	return code_in(code);
}

int adapt(uintptr_t tagged, intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f)
{
	typedef int callback(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t);
	uintptr_t function = untagged(tagged);

	switch (tagged >> TAG_SHIFT) {
	case OPERATOR:
		return operate(function, (void *)a, (void *)b, c, d, e);
	case QUERY:
		return query(function, (void *)a, (struct status *)b);
	case CONVERSION:
		b = datatype_out(b);
		break;
	case EVENT_FREE:
		b = safety_out(b);
		break;
	case EVENT:
		c = safety_out(c);
		break;
	case EVENT_DROPPED:
		d = safety_out(d);
	}
	return code_in(((callback *)function)(object_out(tagged, a), b, c, d, e, f));
}
