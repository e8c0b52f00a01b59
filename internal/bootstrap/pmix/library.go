//go:build pmix && cgo

package pmix

/*
#cgo CFLAGS: -D_GNU_SOURCE
#cgo LDFLAGS: -ldl -pthread
#include "calls.h"
*/
import "C"

import (
	"fmt"
	"runtime"
	"unsafe"
)

const (
	wholeJob = C.TPMIX_RANK_WILDCARD // in place of a rank

	appNumKey       = C.TPMIX_APPNUM
	jobSizeKey      = C.TPMIX_JOB_SIZE
	localPeersKey   = C.TPMIX_LOCAL_PEERS
	nodeListKey     = C.TPMIX_NODE_LIST
	universeSizeKey = C.TPMIX_UNIV_SIZE
)

// status is the error of a PMIx call.
type status C.int

const (
	errNotFound     status = C.TPMIX_ERR_NOT_FOUND
	errNotSupported status = C.TPMIX_ERR_NOT_SUPPORTED
)

func (s status) Error() string { return C.GoString(C.explain(C.int(s))) }

func check(call string, result C.int) error {
	if result == C.TPMIX_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %w", call, status(result))
}

func cString(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s + "\x00"))) }

func load() error {
	runtime.LockOSThread() // dlerror's text belongs to the thread
	defer runtime.UnlockOSThread()
	if why := C.load(); why != nil {
		return fmt.Errorf("cannot load the PMIx library: %s: add the folder of the launcher's own to LD_LIBRARY_PATH", C.GoString(why))
	}
	return nil
}

func initialize() (rank int, err error) {
	var own C.uint32_t
	err = check("PMIx_Init", C.init(&own))
	return int(own), err
}

func finalize() error             { return check("PMIx_Finalize", C.finalize()) }
func abort(code int)              { C.abort_job(C.int(code)) }
func watchServer()                { C.watch_server() }
func awaitServerLost()            { C.await_server_lost() }
func put(key, value string) error { return check("PMIx_Put", C.put(cString(key), cString(value))) }
func fence() error                { return check("PMIx_Fence", C.fence()) }
func barrier() error              { return check("PMIx_Fence", C.barrier()) }

// value is a string or a number.
type value struct {
	text   string
	number int
}

func take(found *C.struct_found) value {
	defer C.free(unsafe.Pointer(found.text))
	return value{C.GoString(found.text), int(int32(found.number))}
}

// getFact returns what the launcher says of a rank or of wholeJob, or of the job on one host if that is not "".
func getFact(rank uint32, host, key string) (value, error) {
	var found C.struct_found
	err := check("PMIx_Get of "+key, C.get_fact(C.uint32_t(rank), cString(host), cString(key), &found))
	return take(&found), err
}

// startGet asks for a value that a rank has put. The function that it returns waits for the answer, and needs no lock.
func startGet(rank int, key string) (wait func() (string, error)) {
	r := (*C.struct_request)(C.malloc(C.sizeof_struct_request))
	C.start_get(C.uint32_t(rank), cString(key), r)
	return func() (string, error) {
		defer C.free(unsafe.Pointer(r))
		C.await(&r.done)
		return take(&r.found).text, check("PMIx_Get", r.status)
	}
}

func publish(service, port string) error {
	return check("PMIx_Publish", C.publish(cString(service), cString(port)))
}

func lookup(service string) (string, error) {
	var found C.struct_found
	err := check("PMIx_Lookup", C.lookup(cString(service), &found))
	return take(&found).text, err
}

func unpublish(service string) error { return check("PMIx_Unpublish", C.unpublish(cString(service))) }
