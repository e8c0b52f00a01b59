/* Loading libpmix, and wrappers for its calls, since Go cannot call through a C function pointer.
 * Only library.go includes this. The wrappers return PMIx's status. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "abi.h"

#define FUNCTIONS(X) \
	X(Init) X(Finalize) X(Abort) X(Put) X(Commit) X(Fence) X(Get) X(Get_nb) X(Publish) X(Lookup) X(Unpublish) X(Register_event_handler) X(Error_string)

#define DECLARE(name) TPMIx_##name *name;
static struct {
	FUNCTIONS(DECLARE)
} pmix;

static tpmix_proc_t self;
static sem_t server_lost;

/* Returns NULL, or what is wrong. The symbols are global because the library's plug-ins are not always linked with it. */
static const char *load(void)
{
	void *library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);

	sem_init(&server_lost, 0, 0);
#define FIND(name) &&(pmix.name = dlsym(library, "PMIx_" #name))
	return library FUNCTIONS(FIND) ? NULL : dlerror();
}

/* The library's thread inherits its signal mask and its name. It must take none of the program's signals, and with this
 * name (THREAD_NAME in abi/front) it does not keep the process alive after the program's last thread. */
static int init(uint32_t *rank)
{
	sigset_t all, mask;
	char name[16];

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, "tutti/runtime");
	int status = pmix.Init(&self, NULL, 0);
	prctl(PR_SET_NAME, name);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	*rank = self.rank;
	return status;
}

static int finalize(void) { return pmix.Finalize(NULL, 0); }
static int abort_job(int status) { return pmix.Abort(status, "a rank has ended the job", NULL, 0); }
static const char *explain(int status) { return pmix.Error_string(status); }

static void on_server_lost(size_t id, int status, const tpmix_proc_t *source, tpmix_info_t *info, size_t ninfo, tpmix_info_t *results,
			   size_t nresults, tpmix_event_notification_cbfunc_fn_t done, void *data)
{
	sem_post(&server_lost);
	if (done)
		done(TPMIX_SUCCESS, NULL, 0, NULL, NULL, data);
}

/* Version 3 returns no status. */
static void watch_server(void)
{
	static int events[] = {TPMIX_ERR_LOST_CONNECTION, TPMIX_ERR_LOST_CONNECTION_TO_SERVER};
	pmix.Register_event_handler(events, 2, NULL, 0, on_server_lost, NULL, NULL);
}

static void await(sem_t *event)
{
	while (sem_wait(event) != 0) /* only a signal makes it fail */
		;
}

static void await_server_lost(void) { await(&server_lost); }

#define FLAG(name) ((tpmix_info_t){.key = name, .value = {TPMIX_BOOL, {true}}})
#define TEXT(text) ((tpmix_value_t){TPMIX_STRING, {(uintptr_t)text}})

static int put(const char *key, const char *text) { return pmix.Put(TPMIX_GLOBAL, key, &TEXT(text)); }

/* Collecting the values spares a server from asking another for each of them. */
static int fence(void) { return pmix.Commit() ?: pmix.Fence(NULL, 0, &FLAG(TPMIX_COLLECT_DATA), 1); }
static int barrier(void) { return pmix.Fence(NULL, 0, NULL, 0); }

/* What a get or a lookup finds. The caller frees the text. */
struct found {
	char *text; /* NULL unless it is a string */
	uint32_t number;
};

static int unpack(const tpmix_value_t *value, struct found *found)
{
	if (!value)
		return TPMIX_ERR_NOT_FOUND;
	if (value->type == TPMIX_STRING)
		found->text = (char *)value->data[0];
	else if (value->type == TPMIX_UINT32 || value->type == TPMIX_INT) /* Slurm gives the program's number as an int */
		found->number = (uint32_t)value->data[0];
	else
		return TPMIX_ERR_NOT_FOUND;
	return TPMIX_SUCCESS;
}

static int get_fact(uint32_t rank, const char *host, const char *key, struct found *found)
{
	tpmix_info_t options[] = {FLAG(TPMIX_IMMEDIATE), FLAG(TPMIX_NODE_INFO), {.key = TPMIX_HOSTNAME, .value = TEXT(host)}};
	tpmix_proc_t owner = self;
	tpmix_value_t *value = NULL;

	owner.rank = rank;
	int status = pmix.Get(&owner, key, options, *host ? 3 : 1, &value) ?: unpack(value, found);
	free(value);
	return status;
}

/* A get that is under way. The library points into it until it is done. */
struct request {
	tpmix_proc_t owner;
	char key[TPMIX_MAX_KEYLEN + 1];
	sem_t done;
	int status;
	struct found found;
};

static void on_value(int status, tpmix_value_t *value, void *data)
{
	struct request *r = data;

	r->status = status ?: unpack(value, &r->found);
	if (r->found.text && !(r->found.text = strdup(r->found.text))) /* the value stays the library's */
		r->status = TPMIX_ERR_NOMEM;
	sem_post(&r->done);
}

static void start_get(uint32_t rank, const char *key, struct request *r)
{
	*r = (struct request){.owner = self};
	r->owner.rank = rank;
	snprintf(r->key, sizeof r->key, "%s", key);
	sem_init(&r->done, 0, 0);
	int status = pmix.Get_nb(&r->owner, r->key, NULL, 0, on_value, r);
	if (status != TPMIX_SUCCESS)
		on_value(status, NULL, r);
}

static int publish(const char *service, const char *port)
{
	tpmix_info_t name = {.value = TEXT(port)};

	snprintf(name.key, sizeof name.key, "%s", service);
	return pmix.Publish(&name, 1);
}

static int lookup(const char *service, struct found *found)
{
	tpmix_pdata_t name = {0};

	snprintf(name.key, sizeof name.key, "%s", service);
	return pmix.Lookup(&name, 1, NULL, 0) ?: unpack(&name.value, found);
}

static int unpublish(char *service) { return pmix.Unpublish((char *[]){service, NULL}, NULL, 0); }
