/* Memory for the converted copies of long arrays. A few blocks are kept, so that a call in a loop allocates nothing. */
#include "convert.h"

struct block {
	size_t size;
	char memory[];
};

enum { SPARES = 8, MAX_KEPT_BYTES = 4 << 20 };
static struct block *spares[SPARES];

void *borrow(size_t size)
{
	struct block *block = NULL;

	for (int i = 0; i < SPARES && !block; i++)
		if (LOAD(spares[i]))
			block = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQUIRE);
	if (!block || block->size < size) {
		free(block);
		block = malloc(sizeof *block + size);
		if (!block)
			end_job(MPI_ERR_NO_MEM, "cannot convert an array argument", "out of memory");
		block->size = size;
	}
	return block->memory;
}

void give_back(void *memory)
{
	struct block *block = (struct block *)memory - 1;

	for (int i = 0; i < SPARES && block->size <= MAX_KEPT_BYTES; i++) {
		struct block *none = NULL;
		if (__atomic_compare_exchange_n(&spares[i], &none, block, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
			return;
	}
	free(block);
}
