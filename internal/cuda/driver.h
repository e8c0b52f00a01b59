/* The functions of device.Driver, for CUDA. Most return 0, or the number of the call that has failed, shifted left by 16, and its code.
 * They may run on any thread, and leave its current context and its errno as they were. Addresses are the driver's own. */
#pragma once
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

#include "api.h"

#define NUMBER(name) name,
#define NAME(name) #name,
enum { NO_CALL, CALLS(NUMBER) CALL_COUNT };
static const char *const call_names[] = {"", CALLS(NAME)};

static int missing_call(void) { return ERROR_NOT_FOUND; }
static void *calls[CALL_COUNT];

static inline uint32_t result_of(int call, int code) { return code ? (uint32_t)call << 16 | (uint16_t)code : 0; }
/* On amd64 and arm64 Linux, a variadic call passes these arguments as a fixed one does. */
#define FIRST(first, ...) first
#define CALL(name, ...) result_of(name, ((int (*)(__typeof__(FIRST(__VA_ARGS__)), ...))calls[name])(__VA_ARGS__))
#define TRY(name, ...)                                 \
	do {                                           \
		uint32_t failed = CALL(name, __VA_ARGS__); \
		if (failed)                            \
			return failed;                 \
	} while (0)

enum { KERNELS = 160, BLOCK_THREADS = 256 };
static const char *kernel_texts[KERNELS];

/* The start of device.context. */
struct context {
	void *handle;
	uint64_t id;
	char gpu[16];
	size_t memory;
	void *stream, *kernels[KERNELS];
};

/* Reports false if the program has not loaded the driver. Otherwise it stays loaded. */
static inline bool find_calls(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
	for (int i = 1; library && i < CALL_COUNT; i++) {
		void *found = dlsym(library, call_names[i]);
		calls[i] = found ? found : (void *)missing_call;
	}
	return library;
}

static inline const char *error_name(int code)
{
	const char *name = NULL;
	return CALL(cuGetErrorName, code, &name) == 0 ? name : "an unknown error";
}

static inline void restore_errno(const int *saved) { errno = *saved; }
#define KEEP_ERRNO __attribute__((cleanup(restore_errno))) const int saved_errno = errno

struct entered {
	int saved_errno, capture_mode;
	uint32_t failed;
};

static inline void leave(struct entered *e)
{
	void *popped;
	if (!e->failed)
		CALL(cuCtxPopCurrent_v2, &popped);
	CALL(cuThreadExchangeStreamCaptureMode, &e->capture_mode);
	errno = e->saved_errno;
}

/* Makes a context current until the function returns. In the relaxed mode, Tutti's calls do not break a graph that another thread is capturing. */
#define ENTER(c)                                                                          \
	__attribute__((cleanup(leave))) struct entered entered = {errno, CAPTURE_MODE_RELAXED, 0}; \
	CALL(cuThreadExchangeStreamCaptureMode, &entered.capture_mode);                   \
	if ((entered.failed = CALL(cuCtxPushCurrent_v2, (c)->handle)))                    \
	return entered.failed

/* Returns the context in which to use an address of device or managed memory, and NULL for any other. */
static void *driver_context_of(uintptr_t address)
{
	KEEP_ERRNO;
	int attributes[] = {POINTER_MEMORY_TYPE, POINTER_IS_MANAGED, POINTER_CONTEXT, POINTER_DEVICE_ORDINAL}, type = 0, managed = 0, ordinal = 0, device;
	void *context = NULL, *values[] = {&type, &managed, &context, &ordinal};

	if (CALL(cuPointerGetAttributes, 4, attributes, values, address) || (type != MEMORY_DEVICE && !managed))
		return NULL;
	/* Memory from a pool or from the virtual-memory API belongs to no context, so its device's primary one serves. That is retained once. */
	static void *retained[64];
	if (!context && CALL(cuDeviceGet, &device, ordinal) == 0 && CALL(cuDevicePrimaryCtxRetain, &context, device) == 0 &&
	    __atomic_exchange_n(&retained[ordinal % 64], context, __ATOMIC_RELAXED))
		CALL(cuDevicePrimaryCtxRelease_v2, device);
	return context ? context : (void *)-1; /* which the driver refuses, so that the caller gets an error */
}

/* Returns a number that no other context of the process ever has, or 0 for none. */
static uint64_t driver_context_id(void *context)
{
	KEEP_ERRNO;
	unsigned long long id;
	return context != (void *)-1 && CALL(cuCtxGetId, context, &id) == 0 ? id : 0;
}

/* Fills in the device's name and memory, and makes the stream. That does not wait for the program's own streams. */
static uint32_t driver_open_context(struct context *c)
{
	if (c->handle == (void *)-1)
		return result_of(cuDevicePrimaryCtxRetain, ERROR_INVALID_CONTEXT);
	ENTER(c);
	int device;
	size_t memory;
	uint64_t id;
	TRY(cuCtxGetId, c->handle, &id); /* a driver without this could not tell Tutti of cudaDeviceReset */
	TRY(cuCtxGetDevice, &device);
	TRY(cuDeviceGetUuid_v2, c->gpu, device);
	TRY(cuDeviceTotalMem_v2, &memory, device);
	TRY(cuStreamCreate, &c->stream, STREAM_NON_BLOCKING);
	c->memory = memory;
	return 0;
}

static bool is_known(uintptr_t address)
{
	int attribute = POINTER_MEMORY_TYPE, type = 0;
	void *value = &type;
	return CALL(cuPointerGetAttributes, 1, &attribute, &value, address) == 0 && type != 0;
}

/* The driver refuses a copy that leaves an allocation. If both sides end in memory that it knows, the result is device.needsKernel. */
static uint32_t result_of_copy(uint32_t result, uintptr_t dst_end, uintptr_t src_end)
{
	return (uint16_t)result == ERROR_INVALID_VALUE && is_known(dst_end - 1) && is_known(src_end - 1) ? ~1u : result;
}

/* The next three start work on the stream. */

static uint32_t driver_copy(struct context *c, uintptr_t dst, uintptr_t src, size_t n)
{
	ENTER(c);
	return result_of_copy(CALL(cuMemcpyAsync, dst, src, n, c->stream), dst + n, src + n);
}

static uint32_t driver_copy_rows(struct context *c, uintptr_t dst, size_t dst_step, uintptr_t src, size_t src_step, size_t n, size_t rows)
{
	ENTER(c);
	struct copy_2d copy = {
		.src = {.memory_type = MEMORY_UNIFIED, .device = src, .pitch = src_step},
		.dst = {.memory_type = MEMORY_UNIFIED, .device = dst, .pitch = dst_step},
		.width = n,
		.height = rows,
	};
	return result_of_copy(CALL(cuMemcpy2DAsync_v2, &copy, c->stream), dst + (rows - 1) * dst_step + n, src + (rows - 1) * src_step + n);
}

/* Runs x by y blocks of a kernel, which the driver compiles on its first use. */
static uint32_t driver_launch(struct context *c, size_t kernel, size_t x, size_t y, uint64_t a, uint64_t b, uint64_t d, uint64_t e)
{
	ENTER(c);
	void *module, *arguments[] = {&a, &b, &d, &e};
	if (!c->kernels[kernel]) {
		TRY(cuModuleLoadData, &module, kernel_texts[kernel]);
		TRY(cuModuleGetFunction, &c->kernels[kernel], module, "tutti");
	}
	return CALL(cuLaunchKernel, c->kernels[kernel], (unsigned)x, (unsigned)y, 1u, (unsigned)BLOCK_THREADS, 1u, 1u, 0u, c->stream, arguments, NULL);
}

static uint32_t driver_wait(struct context *c)
{
	ENTER(c);
	return CALL(cuStreamSynchronize, c->stream);
}

/* Lets the context's copies and kernels use host memory, and gives its address for kernels. */
static uint32_t driver_pin(struct context *c, uintptr_t address, size_t n, uintptr_t *in_kernels)
{
	ENTER(c);
	TRY(cuMemHostRegister_v2, address, n, HOST_REGISTER_PORTABLE | HOST_REGISTER_DEVICE_MAP);
	return CALL(cuMemHostGetDevicePointer_v2, in_kernels, address, 0u);
}

static uint32_t driver_allocate(struct context *c, size_t n, uintptr_t *address)
{
	ENTER(c);
	return CALL(cuMemAlloc_v2, address, n);
}

struct allocation {
	uint64_t id;
	uintptr_t base;
	size_t size;
	bool exportable;
};

/* Describes the allocation that holds an address. */
static uint32_t driver_describe(struct context *c, uintptr_t address, struct allocation *a)
{
	KEEP_ERRNO;
	(void)c;
	int attributes[] = {POINTER_BUFFER_ID, POINTER_RANGE_START, POINTER_RANGE_SIZE, POINTER_IS_LEGACY_IPC_CAPABLE}, capable = 0;
	void *values[] = {&a->id, &a->base, &a->size, &capable};
	TRY(cuPointerGetAttributes, 4, attributes, values, address);
	a->exportable = capable;
	return 0;
}

static uint32_t driver_export(struct context *c, uintptr_t base, struct ipc_handle *handle)
{
	ENTER(c);
	return CALL(cuIpcGetMemHandle, handle, base);
}

struct imported {
	uintptr_t address;
	uint64_t id;
};

static uint64_t buffer_id(uintptr_t address)
{
	int attribute = POINTER_BUFFER_ID;
	uint64_t id = 0;
	void *value = &id;
	return CALL(cuPointerGetAttributes, 1, &attribute, &value, address) == 0 ? id : 0;
}

/* Maps another process's allocation. The driver counts the mappings of one, so the program may have opened it too. */
static uint32_t driver_map(struct context *c, const struct ipc_handle *handle, struct imported *mapping)
{
	ENTER(c);
	TRY(cuIpcOpenMemHandle_v2, &mapping->address, *handle, IPC_LAZY_ENABLE_PEER_ACCESS);
	mapping->id = buffer_id(mapping->address);
	return 0;
}

/* The program may have destroyed the context, and the mapping with it. The context's handle then dangles, so this first asks about the address. */
static uint32_t driver_unmap(struct context *c, uintptr_t address, uint64_t id)
{
	KEEP_ERRNO;
	if (!is_known(address) || buffer_id(address) != id)
		return 0;
	ENTER(c);
	return CALL(cuIpcCloseMemHandle, address);
}

/* Makes the program's synchronous copies to an allocation complete before they return, as a network card needs, and gives its device's number. */
static uint32_t driver_prepare_rdma(struct context *c, uintptr_t base, int *device)
{
	ENTER(c);
	unsigned on = 1;
	TRY(cuPointerSetAttribute, &on, POINTER_SYNC_MEMOPS, base);
	return CALL(cuCtxGetDevice, device);
}

/* In the order of device.Driver's fields. */
static inline uintptr_t driver_function(int i)
{
	const void *const all[] = {driver_context_of, driver_context_id, driver_open_context, driver_copy, driver_copy_rows, driver_launch, driver_wait,
				   driver_pin, driver_allocate, driver_describe, driver_export, driver_map, driver_unmap, driver_prepare_rdma};
	return (uintptr_t)all[i];
}

static inline void set_kernel(int number, const char *text) { kernel_texts[number] = text; }
static inline bool is_missing(int number) { return calls[number] == (void *)missing_call; }
static inline const char *call_name(int number) { return call_names[number]; }
