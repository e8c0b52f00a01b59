/* The callbacks that a library of the standard ABI need not call. They are not in standard.c, which must run on any
 * such library. */
#include "check.h"

static int heard[2], calls;

static void hear(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
	EQUAL(safety, MPI_T_CB_REQUIRE_THREAD_SAFE);
	MPI_T_event_copy(event, heard);
}

static void dropped(MPI_Count count, MPI_T_event_registration registration, int source, MPI_T_cb_safety safety, void *data)
{
	calls += count == 1 && safety == MPI_T_CB_REQUIRE_THREAD_SAFE;
}

static void freed(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data) { calls += safety == MPI_T_CB_REQUIRE_THREAD_SAFE; }

static void events(void)
{
	MPI_T_event_registration registration;
	MPI_Datatype types[2] = {MPI_BYTE, MPI_BYTE};
	int index, room = 1;

	MPI_T_event_get_index("error_raised", &index);
	MPI_T_event_get_info(index, NULL, NULL, NULL, types, NULL, &room, NULL, NULL, NULL, NULL, NULL);
	CHECK(room == 2 && types[0] == MPI_INT && types[1] == MPI_BYTE);
	MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration);
	MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, NULL, hear);
	MPI_T_event_set_dropped_handler(registration, dropped);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Bcast(&room, 1, MPI_INT, size, WORLD);
	MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, MPI_INFO_NULL, NULL, hear);
	int code = MPI_Bcast(&room, 1, MPI_INT, size, WORLD);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
	MPI_T_event_handle_free(registration, NULL, freed);
	CHECK(code != MPI_SUCCESS && heard[0] == code && calls == 2);
}

int main(void)
{
	int provided;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided);
	EQUAL(provided, MPI_THREAD_MULTIPLE);
	learn_ranks();
	events();
	MPI_T_finalize();
	return finish();
}
