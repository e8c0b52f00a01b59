/* Go's linker starts the runtime from a constructor, with the environment that
 * the process began with. This takes the constructor off the list and names it,
 * so that the front can call it with an environment of its choice. */
SECTIONS
{
	.tutti_runtime : ALIGN(8)
	{
		tutti_runtime = .;
		KEEP(*/go.o(.init_array))
	}
}
INSERT AFTER .data;
