/* Allocations, and their handles. Device memory is a memfd, whose first page says whether its owner has freed it, and how many others map it. */
#include "standin.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum kind { UNUSED, DEVICE, POOLED, VIRTUAL, RESERVED, IMPORTED, MANAGED, PINNED };
enum { PAGE = 4096 };
#define SPACE (16ul << 30)

struct header {
	bool freed;
	_Atomic int mappings;
};

static struct allocation {
	enum kind kind;
	uintptr_t start;
	size_t size;
	char *bytes;
	struct context *context;
	int fd, opens;
	bool sync_memops;
	uint64_t id;
	struct handle {
		int pid, fd;
		uint64_t id, size;
		uintptr_t start;
		char rest[32];
	} handle;
} all[1024];
static int used;
static uintptr_t space;
static uint64_t last_id;

static struct header *header_of(struct allocation *a) { return (struct header *)(a->bytes - PAGE); }

static struct allocation *find(uintptr_t address)
{
	for (struct allocation *a = all; a < all + used; a++)
		if (a->kind != UNUSED && a->kind != RESERVED && address - a->start < a->size)
			return a;
	return NULL;
}

static struct allocation *add(enum kind kind, uintptr_t start, size_t size)
{
	struct allocation *a = all;
	while (a < all + used && a->kind != UNUSED)
		a++;
	if (a == all + sizeof all / sizeof *all)
		DIE("too many allocations");
	used += a == all + used;
	*a = (struct allocation){kind, start, size, (char *)start, current_context(), .fd = -1, .id = ++last_id};
	return a;
}

/* Returns the lowest device address with room for size bytes, and a page after them. */
static uintptr_t free_address(size_t size)
{
	if (!space)
		space = (uintptr_t)mmap(NULL, SPACE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	uintptr_t at = space;
	for (int i = 0; i < used; i++)
		if (all[i].kind != UNUSED && all[i].start - space < SPACE && all[i].start < at + size + PAGE && at < all[i].start + all[i].size + PAGE) {
			at = (all[i].start + all[i].size + 2 * PAGE - 1) & -PAGE;
			i = -1;
		}
	return at + size <= space + SPACE ? at : 0;
}

static void back(struct allocation *a, int fd)
{
	a->fd = fd;
	char *file = mmap(NULL, PAGE + a->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (file == MAP_FAILED)
		DIE("cannot map %zu bytes", a->size);
	a->bytes = file + PAGE;
}

static int allocate(enum kind kind, uintptr_t *address, uintptr_t at, size_t size)
{
	int fd = memfd_create("device", MFD_CLOEXEC);
	if (size == 0 || !at || ftruncate(fd, PAGE + size) != 0)
		return close(fd), size == 0 ? INVALID_VALUE : OUT_OF_MEMORY;
	back(add(kind, *address = at, size), fd);
	return 0;
}

static void drop(struct allocation *a)
{
	if (a->fd >= 0) {
		if (a->kind == IMPORTED)
			header_of(a)->mappings--;
		else
			header_of(a)->freed = true;
		munmap(header_of(a), PAGE + a->size);
		close(a->fd);
	} else if (a->opens) {
		munmap(a->bytes, a->size);
	}
	a->kind = UNUSED;
}

static int release(uintptr_t address, unsigned kinds)
{
	struct allocation *a = find(address);
	if (!a || a->start != address || !(kinds >> a->kind & 1))
		return INVALID_VALUE;
	if (a->kind == DEVICE && header_of(a)->mappings > 0)
		DIE("%#lx is freed while another process maps it", address);
	return drop(a), 0;
}

void free_memory_of(struct context *context)
{
	for (struct allocation *a = all; a < all + used; a++)
		if (a->kind != UNUSED && a->context == context)
			drop(a);
}

static bool all_managed(void)
{
	static int set = -1;
	if (set < 0)
		set = getenv("STANDIN_ALL_MANAGED") != NULL;
	return set;
}

char *resolve(uintptr_t address, size_t n)
{
	static struct allocation *recent[4] = {all, all, all, all};
	static unsigned misses;
	struct allocation *a = NULL;

	for (int i = 0; i < 4 && !a; i++)
		if (recent[i]->kind != UNUSED && recent[i]->kind != RESERVED && address - recent[i]->start < recent[i]->size)
			a = recent[i];
	if (!a && (a = find(address)))
		recent[misses++ % 4] = a;
	if (!a && space && address - space < SPACE)
		DIE("no allocation has the device address %#lx", address);
	if (!a)
		return all_managed() ? (char *)address : NULL;
	if (a->kind == IMPORTED && header_of(a)->freed)
		DIE("%#lx is in a mapping of memory that has been freed", address);
	if (address - a->start + n > a->size && a->kind != VIRTUAL)
		DIE("the %zu bytes at %#lx leave their allocation", n, address);
	return a->bytes + (address - a->start);
}

bool leaves_allocation(uintptr_t address, size_t n)
{
	struct allocation *a = find(address);
	return a && a->kind != VIRTUAL && address - a->start + n > a->size;
}

/* Returns the bytes that this process keeps alive by mappings, though their owners have freed them. */
size_t standin_kept_alive(void)
{
	size_t bytes = 0;
	__attribute__((cleanup(end_call))) int held = begin_call(__func__);
	for (struct allocation *a = all; a < all + used; a++)
		bytes += a->kind == IMPORTED && header_of(a)->freed ? a->size : 0;
	return bytes;
}

int cuMemAlloc_v2(uintptr_t *address, size_t size) { CALL_IN_CONTEXT; return allocate(DEVICE, address, free_address(size), size); }
int cuMemAllocAsync(uintptr_t *address, size_t size, void *stream) { CALL_IN_CONTEXT; (void)stream; return allocate(POOLED, address, free_address(size), size); }
int cuMemFree_v2(uintptr_t address) { CALL; return release(address, 1 << DEVICE | 1 << POOLED | 1 << MANAGED); }

static int allocate_on_host(enum kind kind, uintptr_t *address, size_t size)
{
	*address = (uintptr_t)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return add(kind, *address, size)->opens = 1, 0;
}

int cuMemAllocManaged(uintptr_t *address, size_t size, unsigned flags) { CALL_IN_CONTEXT; (void)flags; return allocate_on_host(MANAGED, address, size); }
int cuMemAllocHost_v2(uintptr_t *address, size_t size) { CALL_IN_CONTEXT; return allocate_on_host(PINNED, address, size); }
int cuMemFreeHost(uintptr_t address) { CALL; return release(address, 1 << PINNED); }
int cuMemHostRegister_v2(uintptr_t address, size_t size, unsigned flags) { CALL_IN_CONTEXT; (void)flags; return find(address) ? ALREADY_MAPPED : (add(PINNED, address, size), 0); }

int cuMemHostGetDevicePointer_v2(uintptr_t *address, uintptr_t on_host, unsigned flags)
{
	CALL_IN_CONTEXT;
	struct allocation *a = find(on_host);
	if (!a || a->kind != PINNED || a->start != on_host || flags)
		return INVALID_VALUE;
	add(VIRTUAL, *address = free_address(a->size), a->size)->bytes = a->bytes;
	return 0;
}

/* The virtual-memory API. Each mapped chunk is an allocation of its own, in memory that the whole reserved range shares. */

int cuMemAddressReserve(uintptr_t *address, size_t size, size_t alignment, uintptr_t hint, uint64_t flags)
{
	CALL;
	(void)alignment, (void)hint, (void)flags;
	return allocate(RESERVED, address, free_address(size), size);
}

static struct allocation *reservation_of(uintptr_t address)
{
	struct allocation *a = all;
	while (a < all + used && (a->kind != RESERVED || address - a->start >= a->size))
		a++;
	return a < all + used ? a : NULL;
}

int cuMemMap(uintptr_t address, size_t size, size_t offset, uint64_t chunk, uint64_t flags)
{
	CALL;
	struct allocation *range = reservation_of(address);
	if (!range || offset || flags || chunk != size)
		return INVALID_VALUE;
	add(VIRTUAL, address, size)->bytes = range->bytes + (address - range->start);
	return 0;
}

int cuMemCreate(uint64_t *chunk, size_t size, const void *properties, uint64_t flags) { CALL; (void)properties, (void)flags; return *chunk = size, 0; }
int cuMemRelease(uint64_t chunk) { CALL; return chunk ? 0 : INVALID_VALUE; }
int cuMemSetAccess(uintptr_t address, size_t size, const void *access, size_t count) { CALL; (void)access, (void)count; return find(address + size - 1) ? 0 : INVALID_VALUE; }
int cuMemUnmap(uintptr_t address, size_t size) { CALL; (void)size; return release(address, 1 << VIRTUAL); }
int cuMemAddressFree(uintptr_t address, size_t size) { CALL; return reservation_of(address + size - 1) ? drop(reservation_of(address)), 0 : INVALID_VALUE; }

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values, uintptr_t address)
{
	CALL;
	struct allocation *a = find(address), other = {.start = address, .size = 1};
	if (!a && all_managed())
		other.kind = MANAGED, other.context = first_context();
	a = a ? a : &other;
	for (unsigned i = 0; i < count; i++)
		switch (attributes[i]) {
		case 1: *(void **)values[i] = a->kind == POOLED || a->kind == VIRTUAL ? NULL : a->context; break;
		case 2: *(int *)values[i] = a->kind == UNUSED ? 0 : a->kind == PINNED ? 1 : 2; break;
		case 6: *(bool *)values[i] = a->sync_memops; break;
		case 7: *(uint64_t *)values[i] = a->id; break;
		case 8: *(bool *)values[i] = a->kind == MANAGED; break;
		case 9: *(int *)values[i] = a->context ? a->context->device : -2; break;
		case 10: *(bool *)values[i] = a->kind == DEVICE; break;
		case 11: *(uintptr_t *)values[i] = a->start; break;
		case 12: *(size_t *)values[i] = a->size; break;
		default: return INVALID_VALUE;
		}
	return 0;
}

int cuPointerSetAttribute(const unsigned *value, int attribute, uintptr_t address)
{
	CALL;
	struct allocation *a = find(address);
	if (!a || attribute != 6 || a->kind == VIRTUAL)
		return INVALID_VALUE;
	return a->sync_memops = *value, 0;
}

/* Returns where a network card would find the n bytes at a device address. */
char *standin_bus_address(uintptr_t address, size_t n)
{
	__attribute__((cleanup(end_call))) int held = begin_call(__func__);
	return resolve(address, n);
}

int cuIpcGetMemHandle(struct handle *handle, uintptr_t address)
{
	CALL_IN_CONTEXT;
	struct allocation *a = find(address);
	if (!a || a->kind != DEVICE)
		return INVALID_VALUE;
	*handle = (struct handle){getpid(), a->fd, a->id, a->size, a->start, ""};
	return 0;
}

int cuIpcOpenMemHandle_v2(uintptr_t *address, struct handle handle, unsigned flags)
{
	CALL_IN_CONTEXT;
	if (flags != 1 || handle.pid == getpid() || getenv("STANDIN_NO_IPC"))
		return INVALID_CONTEXT;
	for (struct allocation *a = all; a < all + used; a++) {
		if (a->kind != IMPORTED || a->handle.pid != handle.pid || a->context != current_context())
			continue;
		if (a->handle.id == handle.id)
			return a->opens++, *address = a->start, 0;
		if (a->handle.start == handle.start)
			return ALREADY_MAPPED;
	}
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/fd/%d", handle.pid, handle.fd);
	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return INVALID_HANDLE;
	struct allocation *a = add(IMPORTED, *address = free_address(handle.size), handle.size);
	a->handle = handle, a->opens = 1;
	back(a, fd);
	header_of(a)->mappings++;
	return 0;
}

int cuIpcCloseMemHandle(uintptr_t address)
{
	CALL_IN_CONTEXT;
	struct allocation *a = find(address);
	if (!a || a->kind != IMPORTED || a->start != address)
		DIE("%#lx is closed, and is not the start of a mapping", address);
	return --a->opens > 0 ? 0 : (drop(a), 0);
}
