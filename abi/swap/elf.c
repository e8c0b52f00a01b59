/* What the module reads of a library's file. A file that cannot be read as a library gives 0 or "". */
#include <elf.h>
#include <fcntl.h>

#include "nolibc.h"

enum { MAX_SEGMENTS = 32 };

struct library {
	long fd;
	size_t count; /* of segments */
	Elf64_Phdr segments[MAX_SEGMENTS];
};

static bool read_at(const struct library *library, void *to, size_t size, size_t offset)
{
	return system_call(SYS_pread64, library->fd, (long)to, size, offset) == (long)size;
}

/* The caller closes the descriptor. */
static void open_library(struct library *library, const char *path)
{
	Elf64_Ehdr header;

	library->fd = system_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0);
	library->count = 0;
	if (read_at(library, &header, sizeof header, 0) && after((char *)header.e_ident, ELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64) {
		size_t count = header.e_phnum < MAX_SEGMENTS ? header.e_phnum : MAX_SEGMENTS;
		if (read_at(library, library->segments, count * sizeof *library->segments, header.e_phoff))
			library->count = count;
	}
}

static const Elf64_Phdr *find_segment(const struct library *library, Elf64_Word type)
{
	for (size_t i = 0; i < library->count; i++)
		if (library->segments[i].p_type == type)
			return &library->segments[i];
	return NULL;
}

size_t tls_size(const char *path)
{
	struct library library;

	open_library(&library, path);
	system_call(SYS_close, library.fd, 0, 0, 0);
	const Elf64_Phdr *tls = find_segment(&library, PT_TLS);
	return tls ? tls->p_memsz + tls->p_align : 0;
}

/* Returns the value of an entry in the dynamic section, or 0. */
static size_t dynamic_value(const struct library *library, Elf64_Sxword tag)
{
	const Elf64_Phdr *dynamic = find_segment(library, PT_DYNAMIC);
	Elf64_Dyn entry;

	for (size_t at = 0; dynamic && read_at(library, &entry, sizeof entry, dynamic->p_offset + at) && entry.d_tag != DT_NULL; at += sizeof entry)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

void read_soname(const char *path, char *name, size_t size)
{
	struct library library;
	long length = 0;

	open_library(&library, path);
	size_t index = dynamic_value(&library, DT_SONAME), address = dynamic_value(&library, DT_STRTAB) + index;
	for (const Elf64_Phdr *segment = library.segments; index && segment < library.segments + library.count; segment++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			length = system_call(SYS_pread64, library.fd, (long)name, size - 1, address - segment->p_vaddr + segment->p_offset);
	name[length > 0 ? length : 0] = '\0';
	system_call(SYS_close, library.fd, 0, 0, 0);
}
