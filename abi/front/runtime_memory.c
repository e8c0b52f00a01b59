/* The Go runtime's calls of mmap.
 *
 * When it starts, the runtime reserves 1.1 GB for tables that could describe all of the
 * address space, and later maps a few pages of them. That alone would pass many sites'
 * ulimit -v. So the tables get addresses that are not reserved, tens of terabytes from
 * anywhere that the kernel puts a mapping, and only the pages in use are mapped. */
#include <sys/mman.h>

#include "front.h"

static char *const tables_start = (char *)0x400000000000;
static char *tables_end = tables_start;
static bool heap_has_begun;

static bool overlaps_tables(const char *start, size_t size)
{
	return start < tables_end && start + size > tables_start;
}

/* Maps at exactly this address, unless something is there already. */
static bool map_at(void *address, size_t size, int protection)
{
	void *got = mmap(address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (got != address && got != MAP_FAILED)
		munmap(got, size);
	return got == address;
}

/* Picks the address of a table. Returns NULL where that range is unavailable: in a small address space, or under
 * ThreadSanitizer. */
static void *place_table(size_t size)
{
	if (!map_at(tables_end, 1, PROT_NONE))
		return NULL;
	munmap(tables_end, 1);
	tables_end += size;
	return tables_end - size;
}

void *runtime_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *got = NULL;

	if (flags & MAP_FIXED && overlaps_tables(address, size)) {
		got = map_at(address, size, protection) ? address : MAP_FAILED;
	} else if (protection == PROT_NONE && !address && !heap_has_begun) {
		got = place_table(size);
	} else if (protection == PROT_NONE && !(flags & MAP_FIXED)) {
		/* The heap is reserved at addresses of the runtime's choice, once the tables have been. */
		heap_has_begun = true;
		if (overlaps_tables(address, size))
			address = NULL;
	}
	if (!got)
		got = mmap(address, size, protection, flags, fd, offset);
	/* The runtime would end the process too, with a page of tracebacks. */
	if (got == MAP_FAILED)
		end_for_lack_of_memory("cannot map memory for the MPI library");
	if (protection == PROT_NONE && !(flags & MAP_FIXED) && heap_has_begun)
		register_go_heap(got, size);
	return got;
}
