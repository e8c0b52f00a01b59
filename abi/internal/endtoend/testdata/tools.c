/* The tool interface, before, during and after MPI. It returns its errors, so each call is checked. */
#include "check.h"

#define OK(call) EQUAL(call, MPI_SUCCESS)
typedef unsigned long long figure;

static MPI_T_cvar_handle control(const char *name, MPI_Datatype want)
{
	MPI_T_cvar_handle handle;
	MPI_Datatype type;
	int index, count;
	OK(MPI_T_cvar_get_index(name, &index));
	OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, &type, NULL, NULL, NULL, NULL, NULL));
	OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
	CHECK(type == want && count == (type == MPI_CHAR ? 1024 : 1));
	return handle;
}

static void set_cvars(void)
{
	MPI_T_cvar_handle limit = control("unexpected_limit", MPI_COUNT), stale = limit, bcast = control("bcast_algorithm", MPI_CHAR);
	char text[1024];
	MPI_T_enum names;
	MPI_Count bytes;
	double seconds;
	int index, n = 4, scope;

	OK(MPI_T_cvar_read(limit, &bytes));
	EQUAL(bytes, 32 << 20);
	EQUAL(MPI_T_cvar_write(limit, &(MPI_Count){-1}), MPI_T_ERR_INVALID);
	OK(MPI_T_cvar_write(limit, &(MPI_Count){1 << 20}));
	OK(MPI_T_cvar_handle_free(&limit));
	CHECK(limit == MPI_T_CVAR_HANDLE_NULL && MPI_T_cvar_read(stale, &bytes) == MPI_T_ERR_INVALID_HANDLE);
	EQUAL(MPI_T_cvar_write(bcast, "telepathy"), MPI_T_ERR_INVALID);
	OK(MPI_T_cvar_read(bcast, text));
	CHECK(strcmp(text, "auto") == 0);
	OK(MPI_T_cvar_write(control("silence", MPI_DOUBLE), &(double){45.5}));
	OK(MPI_T_cvar_read(control("silence", MPI_DOUBLE), &seconds));
	CHECK(seconds == 45.5);
	EQUAL(MPI_T_cvar_write(control("tls", MPI_INT), &(int){1}), MPI_T_ERR_CVAR_SET_NEVER);

	OK(MPI_T_cvar_get_index("tuning", &index));
	OK(MPI_T_cvar_get_info(index, text, &n, NULL, NULL, &names, NULL, NULL, NULL, &scope));
	CHECK(strcmp(text, "tun") == 0 && n == 4 && scope == MPI_T_SCOPE_ALL_EQ);
	OK(MPI_T_enum_get_info(names, &index, NULL, &n));
	CHECK(index == 2 && n == sizeof "switch");
	OK(MPI_T_enum_get_item(names, 1, &index, text, &n));
	CHECK(index == 1 && strcmp(text, "on") == 0);
	EQUAL(MPI_T_enum_get_item(names, 2, &index, text, &n), MPI_T_ERR_INVALID_INDEX);
	EQUAL(MPI_T_cvar_get_index("bind_to", &index), MPI_T_ERR_INVALID_NAME);
}

/* The limit that was written has taken effect: most of these sends must wait for their receives. */
static void check_cvars_in_effect(void)
{
	static char data[200][8000];
	MPI_Request requests[200];
	MPI_Count bytes;
	int done;

	for (int i = 0; i < 200; i++)
		MPI_Isend(data[i], sizeof *data, MPI_BYTE, 0, 0, MPI_COMM_SELF, &requests[i]);
	for (int i = 0; i < 1000; i++)
		MPI_Request_get_status(requests[199], &done, MPI_STATUS_IGNORE);
	CHECK(!done);
	for (int i = 0; i < 200; i++)
		MPI_Recv((char[8000]){0}, 8000, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
	MPI_Waitall(200, requests, MPI_STATUSES_IGNORE);
	EQUAL(MPI_T_cvar_write(control("unexpected_limit", MPI_COUNT), &(MPI_Count){0}), MPI_T_ERR_CVAR_SET_NEVER);
	OK(MPI_T_cvar_read(control("unexpected_limit", MPI_COUNT), &bytes));
	EQUAL(bytes, 1 << 20);
}

static void categories(void)
{
	int n, index, want[3], got[3] = {0}, indices[100];

	OK(MPI_T_cvar_get_num(&want[0]) || MPI_T_pvar_get_num(&want[1]) || MPI_T_event_get_num(&want[2]));
	OK(MPI_T_category_get_num(&n));
	for (int i = 0, count[3]; i < n; i++) {
		OK(MPI_T_category_get_info(i, NULL, NULL, NULL, NULL, &count[0], &count[1], NULL));
		OK(MPI_T_category_get_num_events(i, &count[2]));
		int (*list[])(int, int, int *) = {MPI_T_category_get_cvars, MPI_T_category_get_pvars, MPI_T_category_get_events};
		for (int kind = 0; kind < 3; kind++) {
			indices[count[kind]] = -1;
			OK(list[kind](i, 100, indices));
			CHECK(indices[count[kind]] == -1 && (count[kind] == 0 || indices[count[kind] - 1] < want[kind]));
			got[kind] += count[kind];
		}
	}
	INTS(got, want[0], want[1], want[2]);
	OK(MPI_T_category_get_index("settings", &index) || MPI_T_category_get_categories(index, 1, indices));
	OK(MPI_T_category_get_index("algorithms", &index));
	EQUAL(indices[0], index);
	EQUAL(MPI_T_category_get_cvars(n, 1, indices), MPI_T_ERR_INVALID_INDEX);
	OK(MPI_T_category_changed(&n) || MPI_T_category_changed(&index));
	EQUAL(n, index);
}

static MPI_T_pvar_session session;

static MPI_T_pvar_handle pvar_handle(const char *name, int class)
{
	MPI_T_pvar_handle handle;
	int index, count, bind;
	OK(MPI_T_pvar_get_index(name, class, &index));
	OK(MPI_T_pvar_get_info(index, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &bind, NULL, NULL, NULL));
	OK(MPI_T_pvar_handle_alloc(session, index, &(MPI_Comm){WORLD}, &handle, &count));
	EQUAL(count, bind == MPI_T_BIND_MPI_COMM ? size : 1);
	return handle;
}

static figure value(MPI_T_pvar_handle handle)
{
	figure got;
	OK(MPI_T_pvar_read(session, handle, &got));
	return got;
}

static void counters(void)
{
	MPI_T_pvar_handle held, calls, to, time;
	figure each[MAX_RANKS];
	double seconds;
	MPI_Request requests[4];
	int data[25] = {0}, got[4][25], checked;

	/* --check buffers no message, and sends messages of its own. */
	OK(MPI_T_cvar_read(control("check", MPI_INT), &checked));
	/* This message has come before there is any counting. */
	MPI_Isend(data, 25, MPI_INT, 0, 0, MPI_COMM_SELF, requests);
	MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
	OK(MPI_T_pvar_session_create(&session));
	held = pvar_handle("unexpected_bytes", MPI_T_PVAR_CLASS_LEVEL);
	calls = pvar_handle("calls", MPI_T_PVAR_CLASS_COUNTER);
	to = pvar_handle("bytes_sent_to", MPI_T_PVAR_CLASS_AGGREGATE);
	time = pvar_handle("time_in_mpi", MPI_T_PVAR_CLASS_TIMER);
	CHECK(checked || value(held) >= sizeof data);
	EQUAL(MPI_T_pvar_stop(session, held), MPI_T_ERR_PVAR_NO_STARTSTOP);
	EQUAL(MPI_T_pvar_reset(session, held), MPI_T_ERR_PVAR_NO_WRITE);
	MPI_Recv(got, 25, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
	MPI_Wait(requests, MPI_STATUS_IGNORE);
	for (int i = 0; i < 4; i++)
		MPI_Irecv(got[i], 25, MPI_INT, previous, 0, WORLD, &requests[i]);
	EQUAL(value(calls), 0);

	double began = MPI_Wtime();
	OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
	for (int i = 0; i < 3; i++)
		MPI_Send(data, 25, MPI_INT, next, 0, WORLD);
	OK(MPI_T_pvar_stop(session, to));
	MPI_Send(data, 25, MPI_INT, next, 0, WORLD);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	OK(MPI_T_pvar_readreset(session, calls, each));
	CHECK(each[0] == 5 && value(calls) == 0);
	OK(MPI_T_pvar_read(session, to, each));
	for (int i = 0; i < size && !checked; i++)
		EQUAL(each[i], i == next ? 3 * sizeof data : 0);
	OK(MPI_T_pvar_read(session, time, &seconds));
	CHECK(seconds > 0 && seconds < 1.1 * (MPI_Wtime() - began));
	OK(MPI_T_pvar_write(session, calls, &(figure){100}));
	MPI_Comm_size(WORLD, &size);
	EQUAL(value(calls), 101);
	OK(MPI_T_pvar_handle_free(session, &calls));
	EQUAL(MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, each), MPI_T_ERR_INVALID_HANDLE);
	OK(MPI_T_pvar_session_free(&session));
	EQUAL(MPI_T_pvar_read(session, to, each), MPI_T_ERR_INVALID_SESSION);
}

static MPI_Count heard_at;
static int free_callbacks;

static void hear(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety, void *heard)
{
	int second, source;
	OK(MPI_T_event_copy(event, heard) || MPI_T_event_read(event, 1, &second));
	OK(MPI_T_event_get_timestamp(event, &heard_at) || MPI_T_event_get_source(event, &source));
	CHECK(second == ((int *)heard)[1] && source == 0 && safety == MPI_T_CB_REQUIRE_NONE);
}

static void on_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *count) { ++*(int *)count; }

static void events(void)
{
	MPI_T_event_registration made;
	MPI_Datatype types[4];
	MPI_Aint places[4];
	MPI_Count now, per_second;
	MPI_Info hints;
	MPI_Comm duplicate;
	int index, n = 4, heard[2] = {-1};

	OK(MPI_T_event_get_index("comm_created", &index));
	OK(MPI_T_event_get_info(index, NULL, NULL, NULL, types, places, &n, NULL, NULL, NULL, NULL, NULL));
	CHECK(n == 2 && types[1] == MPI_INT && places[1] == sizeof(int));
	OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &made));
	OK(MPI_T_event_register_callback(made, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, heard, hear));
	OK(MPI_T_event_set_dropped_handler(made, NULL));
	OK(MPI_T_event_handle_get_info(made, &hints) || MPI_T_event_callback_set_info(made, MPI_T_CB_REQUIRE_THREAD_SAFE, hints));
	MPI_Info_free(&hints);
	OK(MPI_T_event_callback_get_info(made, MPI_T_CB_REQUIRE_THREAD_SAFE, &hints) || MPI_T_event_handle_set_info(made, hints));
	MPI_Info_free(&hints);
	MPI_Comm_dup(WORLD, &duplicate);
	INTS(heard, size, rank);
	OK(MPI_T_source_get_num(&n) || MPI_T_source_get_timestamp(n - 1, &now));
	OK(MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, NULL, &per_second, NULL, NULL));
	CHECK(heard_at > 0 && heard_at <= now && (double)now / per_second <= MPI_Wtime() + 1e-6);
	OK(MPI_T_event_handle_free(made, &free_callbacks, on_free));
	MPI_Comm_free(&duplicate);
	heard[0] = -1;
	MPI_Comm_dup(WORLD, &duplicate);
	CHECK(free_callbacks == 1 && heard[0] == -1);
	MPI_Comm_free(&duplicate);
}

int main(void)
{
	int n;

	EQUAL(MPI_T_cvar_get_num(&n), MPI_T_ERR_NOT_INITIALIZED);
	OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &n));
	EQUAL(MPI_T_cvar_get_num(NULL), MPI_T_ERR_INVALID);
	set_cvars();
	categories();
	start();
	check_cvars_in_effect();
	if (rank % 2 == 1) /* only some ranks count while they make collectives, and need no others to */
		OK(MPI_T_pvar_session_create(&session) || !pvar_handle("calls", MPI_T_PVAR_CLASS_COUNTER));
	for (int i = 0; i < 600; i++)
		MPI_Allreduce(&i, &n, 1, MPI_INT, MPI_MAX, WORLD);
	counters();
	events();
	finish();
	OK(MPI_T_cvar_get_num(&n) || MPI_T_finalize());
	EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
}
