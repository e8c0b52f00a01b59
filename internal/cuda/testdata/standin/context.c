/* Devices and contexts, and the counting and failing of calls. */
#include "standin.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context contexts[64] = {{0, 1, false}, {1, 2, false}}, *const primary = contexts;
static int context_count = DEVICES, threads;
static uint64_t last_id = DEVICES;
static __thread struct context *stack[16];
static __thread int depth;
static __thread bool has_called;

static struct {
	const char *name;
	long count;
	int skipped, code;
} calls[128];

static __typeof__(&*calls) entry_for(const char *name)
{
	int i = 0;
	while (calls[i].name && strcmp(calls[i].name, name) != 0)
		i++;
	if (!calls[i].name)
		calls[i].name = strdup(name);
	return &calls[i];
}

int begin_call(const char *name)
{
	pthread_mutex_lock(&lock);
	__auto_type call = entry_for(name);
	call->count++;
	threads += !has_called;
	has_called = true;
	return call->skipped-- > 0 ? 0 : call->code;
}

void end_call(int *unused)
{
	(void)unused;
	pthread_mutex_unlock(&lock);
}

/* Returns how often a function has been called, or for NULL all of them. */
long standin_calls(const char *name)
{
	long count = 0;
	pthread_mutex_lock(&lock);
	for (int i = 0; calls[i].name; i++)
		count += !name || strcmp(calls[i].name, name) == 0 ? calls[i].count : 0;
	pthread_mutex_unlock(&lock);
	return count;
}

/* Returns how many threads have made calls. */
long standin_threads(void) { return threads; }

/* Has a function fail with a code, after so many more calls, until this is called with the code 0. */
void standin_fail(const char *name, int after, int code)
{
	pthread_mutex_lock(&lock);
	entry_for(name)->skipped = after;
	entry_for(name)->code = code;
	pthread_mutex_unlock(&lock);
}

struct context *current_context(void) { return stack[depth]; }

struct context *first_context(void) { return primary; }

static bool is_context(struct context *c)
{
	bool known = c >= contexts && c < contexts + context_count;
	if (known && c->destroyed)
		DIE("a context is used after cuCtxDestroy");
	return known;
}

int cuInit(unsigned flags) { CALL; return flags ? INVALID_VALUE : 0; }
int cuDeviceGetCount(int *count) { CALL; return *count = DEVICES, 0; }
int cuDeviceGet(int *device, int ordinal) { CALL; return *device = ordinal, ordinal < DEVICES ? 0 : INVALID_VALUE; }
int cuDeviceGetUuid_v2(char *uuid, int device) { CALL; return memset(uuid, 1 + device, 16), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { CALL; return *bytes = 8ul << 30, device < DEVICES ? 0 : INVALID_VALUE; }
int cuDevicePrimaryCtxRetain(struct context **c, int device) { CALL; return *c = &primary[device], 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { CALL; return device < DEVICES ? 0 : INVALID_VALUE; }
int cuCtxGetId(struct context *c, uint64_t *id) { CALL; return is_context(c) ? *id = c->id, 0 : INVALID_CONTEXT; }
int cuCtxGetDevice(int *device) { CALL_IN_CONTEXT; return *device = current_context()->device, 0; }
int cuCtxGetCurrent(struct context **c) { CALL; return *c = stack[depth], 0; }
int cuCtxSetCurrent(struct context *c) { CALL; return stack[depth] = c, 0; }
int cuCtxPushCurrent_v2(struct context *c) { CALL; return is_context(c) ? stack[++depth] = c, 0 : INVALID_CONTEXT; }
int cuCtxPopCurrent_v2(struct context **c) { CALL; return depth > 0 ? *c = stack[depth--], 0 : INVALID_CONTEXT; }
int cuCtxSynchronize(void) { CALL_IN_CONTEXT; return drain_streams(true), 0; }

int cuDevicePrimaryCtxReset_v2(int device)
{
	CALL;
	destroy_streams_of(&primary[device]);
	free_memory_of(&primary[device]);
	primary[device].id = ++last_id;
	return 0;
}

int cuCtxCreate_v2(struct context **c, unsigned flags, int device)
{
	CALL;
	if (flags || device >= DEVICES || context_count == sizeof contexts / sizeof *contexts)
		return INVALID_VALUE;
	contexts[context_count] = (struct context){device, ++last_id, false};
	return *c = stack[++depth] = &contexts[context_count++], 0;
}

int cuCtxDestroy_v2(struct context *c)
{
	CALL;
	if (!is_context(c) || c < primary + DEVICES)
		return INVALID_CONTEXT;
	destroy_streams_of(c);
	free_memory_of(c);
	c->destroyed = true;
	depth -= stack[depth] == c;
	return 0;
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
	static __thread int own;
	CALL;
	int old = own;
	own = *mode;
	*mode = old;
	return 0;
}

int cuGetErrorName(int code, const char **name)
{
	*name = code == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : code == 700 ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR_UNKNOWN";
	return 0;
}
