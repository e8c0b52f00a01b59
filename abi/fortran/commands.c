/* The commands and arguments of MPI_Comm_spawn and MPI_Comm_spawn_multiple. */
#include <string.h>

#include "convert.h"

/* The arrays are significant only at the root. On other ranks they may hold anything. */
bool at_root(int root, MPI_Comm comm)
{
	int rank;
	return comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}

static bool blank(const char *text, size_t length)
{
	while (length > 0 && text[length - 1] == ' ')
		length--;
	return length == 0;
}

/* Converts n strings that lie stride bytes apart. If n is negative, it converts all that precede a blank one. */
static char **list(const char *first, size_t length, size_t stride, int n)
{
	if (n < 0)
		for (n = 0; !blank(first + n * stride, length);)
			n++;
	char **texts = allocate((n + 1) * sizeof *texts);
	for (int i = 0; i < n; i++)
		texts[i] = to_c_string(first + i * stride, length, true);
	texts[n] = NULL;
	return texts;
}

char **command_list(const char *commands, size_t length, int count, int root, MPI_Comm comm)
{
	return at_root(root, comm) && count > 0 ? list(commands, length, length, count) : NULL;
}

char **argument_list(const char *argv, size_t length, int root, MPI_Comm comm)
{
	return argv != ARGV_NULL && at_root(root, comm) ? list(argv, length, length, -1) : NULL;
}

/* Element (i, j) is argument j of command i. */
char ***argument_lists(const char *argvs, size_t length, int count, int root, MPI_Comm comm)
{
	if (argvs == ARGVS_NULL || !at_root(root, comm) || count <= 0)
		return NULL;
	char ***lists = allocate((count + 1) * sizeof *lists);
	for (int i = 0; i < count; i++)
		lists[i] = list(argvs + i * length, length, count * length, -1);
	lists[count] = NULL;
	return lists;
}

void free_list(char **texts)
{
	for (int i = 0; texts && texts[i]; i++)
		free(texts[i]);
	free(texts);
}

void free_lists(char ***lists)
{
	for (int i = 0; lists && lists[i]; i++)
		free_list(lists[i]);
	free(lists);
}
