/* Adapters for the program's callbacks. They convert the arguments to the program's, and the error code back. */
#include "convert.h"

struct shared shared = {
	SHARED_DEFAULTS, .last_code = LAST_CORE_CODE, .adapt = adapt, .code_in = code_in, .code_out = code_out,
	.unweighted = MPI_UNWEIGHTED, .weights_empty = MPI_WEIGHTS_EMPTY,
};

/* Implements MPI_COMM_DUP_FN and the other predefined copy callbacks, which are one constant in the standard ABI. */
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
	if (tutti_fortran_caller)
		adapter |= IN_FORTRAN;
	return function ? function | (uintptr_t)adapter << TAG_SHIFT : 0;
}

/* Returns a handle of C's as the callback's language has it. */
static int64_t for_callback(uintptr_t tagged, int64_t handle)
{
#ifdef OPEN_MPI
	if (in_fortran(tagged))
		return object_number(handle);
#endif
	return (void)tagged, handle;
}

/* Converts the first argument of a callback, if that is a handle. */
int64_t object_out(uintptr_t tagged, int64_t object)
{
	static conversion *const of[] = {
		[ON_COMM] = comm_out, [ON_DATATYPE] = datatype_out, [ON_WIN] = win_out, [ON_FILE] = file_out, [ON_SESSION] = session_out,
	};
	enum adapter adapter = adapter_of(tagged);

	return adapter >= ON_COMM && adapter <= ON_SESSION ? for_callback(tagged, of[adapter](object)) : object;
}

/* Converts an argument that is a handle. For Fortran, the core passes the address of a copy. */
static intptr_t handle_argument(uintptr_t tagged, enum adapter kind, intptr_t argument)
{
	if (!in_fortran(tagged))
		return object_out((uintptr_t)kind << TAG_SHIFT, argument);
	*(int *)argument = object_out((uintptr_t)(kind | IN_FORTRAN) << TAG_SHIFT, *(int *)argument);
	return argument;
}

static int operate(uintptr_t tagged, void *in, void *inout, MPI_Count count, int type, int large)
{
	uintptr_t function = untagged(tagged);
	MPI_Datatype datatype = (MPI_Datatype)for_callback(tagged, datatype_out(type)); /* Fortran reads its low half */

	if (large)
		((MPI_User_function_c *)function)(in, inout, &count, &datatype);
	else
		((MPI_User_function *)function)(in, inout, &(int){count}, &datatype);
	return MPI_SUCCESS;
}

static int query(uintptr_t function, void *extra_state, struct status *status, int *fortran_code)
{
	MPI_Status given = {0};

	status_out(&given, status);
	int code = ((int (*)(void *, MPI_Status *, int *))function)(extra_state, &given, fortran_code);
	status_in(status, &given);
	return code_in(code);
}

int adapt(uintptr_t tagged, intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g)
{
	typedef int callback(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t);
	uintptr_t function = untagged(tagged);

	switch (adapter_of(tagged)) {
	case ON_COMM ... ON_SESSION:
		a = handle_argument(tagged, adapter_of(tagged), a);
		break;
	case OPERATOR:
		return operate(tagged, (void *)a, (void *)b, c, d, e);
	case QUERY:
		return query(function, (void *)a, (struct status *)b, (int *)c);
	case CONVERSION:
		b = handle_argument(tagged, ON_DATATYPE, b);
		break;
	case EVENT_FREE:
		b = safety_out(b);
		break;
	case EVENT:
		c = safety_out(c);
		break;
	case EVENT_DROPPED:
		d = safety_out(d);
		break;
	default:
		break;
	}
	return code_in(((callback *)function)(a, b, c, d, e, f, g));
}
