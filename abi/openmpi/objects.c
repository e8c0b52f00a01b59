/* The table of predefined handles, by address. */
#include "convert.h"

struct object objects[OBJECT_SLOTS];

__attribute__((constructor)) static void index_objects(void)
{
	for (const struct object *object = predefined_objects; object->address; object++)
		*find_object((uint64_t)object->address) = *object;
	shared.objects = objects;
}
