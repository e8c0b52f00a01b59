/* Line buffering for stdout. A rank writes to a pipe, for which stdio would keep
 * 4 KiB back: a progress line would show late, and a crash would lose it. */
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include "front.h"

void line_buffer_stdout(void)
{
	/* Given no buffer, glibc does not fully change the mode of a stream that is in use. */
	static char buffer[BUFSIZ];
	static bool done;
	bool unbuffered = __fbufsize(stdout) == 1;

	if (!done && !unbuffered && !__flbf(stdout))
		setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
	done = true;
}

/* Under a launcher this also covers the lines before MPI_Init. A setvbuf by the program comes later and wins. A tool
 * that links the library and never starts MPI is left alone. */
__attribute__((constructor)) static void line_buffer_in_rank(void)
{
	if (getenv("PMI_FD"))
		line_buffer_stdout();
}
