/* The part of PMIx's binary interface that is used here, which is the same from version 3 to 6.
 * Each name is PMIx's with a T in front. A test compares every one with the real headers. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TPMIX_MAX_NSLEN 255
#define TPMIX_MAX_KEYLEN 511
#define TPMIX_RANK_WILDCARD (UINT32_MAX - 1)
#define TPMIX_GLOBAL 3

#define TPMIX_BOOL 1
#define TPMIX_STRING 3
#define TPMIX_INT 6
#define TPMIX_UINT32 14

#define TPMIX_SUCCESS 0
#define TPMIX_ERR_NOMEM -32
#define TPMIX_ERR_NOT_FOUND -46
#define TPMIX_ERR_NOT_SUPPORTED -47
#define TPMIX_ERR_LOST_CONNECTION -61
#define TPMIX_ERR_LOST_CONNECTION_TO_SERVER -101 /* what version 3 reports instead */

#define TPMIX_APPNUM "pmix.appnum"
#define TPMIX_COLLECT_DATA "pmix.collect"
#define TPMIX_HOSTNAME "pmix.hname"
#define TPMIX_IMMEDIATE "pmix.immediate"
#define TPMIX_JOB_SIZE "pmix.job.size"
#define TPMIX_LOCAL_PEERS "pmix.lpeers"
#define TPMIX_NODE_INFO "pmix.node.info"
#define TPMIX_NODE_LIST "pmix.nlist"
#define TPMIX_UNIV_SIZE "pmix.univ.size"

typedef struct {
	char nspace[TPMIX_MAX_NSLEN + 1];
	uint32_t rank;
} tpmix_proc_t;

typedef struct {
	uint16_t type;
	uintptr_t data[3]; /* a union, whose members all start here */
} tpmix_value_t;

typedef struct {
	char key[TPMIX_MAX_KEYLEN + 1];
	uint32_t flags;
	tpmix_value_t value;
} tpmix_info_t;

typedef struct {
	tpmix_proc_t proc;
	char key[TPMIX_MAX_KEYLEN + 1];
	tpmix_value_t value;
} tpmix_pdata_t;

typedef void (*tpmix_op_cbfunc_t)(int, void *);
typedef void (*tpmix_value_cbfunc_t)(int, tpmix_value_t *, void *);
typedef void (*tpmix_hdlr_reg_cbfunc_t)(int, size_t, void *);
typedef void (*tpmix_event_notification_cbfunc_fn_t)(int, tpmix_info_t *, size_t, tpmix_op_cbfunc_t, void *, void *);
typedef void (*tpmix_notification_fn_t)(size_t, int, const tpmix_proc_t *, tpmix_info_t *, size_t, tpmix_info_t *, size_t, tpmix_event_notification_cbfunc_fn_t, void *);

typedef int TPMIx_Init(tpmix_proc_t *, tpmix_info_t *, size_t);
typedef int TPMIx_Finalize(const tpmix_info_t *, size_t);
typedef int TPMIx_Abort(int, const char *, tpmix_proc_t *, size_t);
typedef int TPMIx_Put(uint8_t, const char *, tpmix_value_t *);
typedef int TPMIx_Commit(void);
typedef int TPMIx_Fence(const tpmix_proc_t *, size_t, const tpmix_info_t *, size_t);
typedef int TPMIx_Get(const tpmix_proc_t *, const char *, const tpmix_info_t *, size_t, tpmix_value_t **);
typedef int TPMIx_Get_nb(const tpmix_proc_t *, const char *, const tpmix_info_t *, size_t, tpmix_value_cbfunc_t, void *);
typedef int TPMIx_Publish(const tpmix_info_t *, size_t);
typedef int TPMIx_Lookup(tpmix_pdata_t *, size_t, const tpmix_info_t *, size_t);
typedef int TPMIx_Unpublish(char **, const tpmix_info_t *, size_t);
typedef int TPMIx_Register_event_handler(int *, size_t, tpmix_info_t *, size_t, tpmix_notification_fn_t, tpmix_hdlr_reg_cbfunc_t, void *);
typedef const char *TPMIx_Error_string(int);
