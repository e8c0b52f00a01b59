package file

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/core"
)

// oneLustreFile imitates Lustre for one file, which gets its layout from an ioctl or at the first open that does not delay it.
type oneLustreFile struct {
	linux
	refuses bool
	mu      sync.Mutex
	layout  []byte // the last 8 bytes of struct lov_user_md: the stripes' size, their count and the first target
}

func (*oneLustreFile) typeAt(string) int64 { return 0x0bd00bd0 }
func (*oneLustreFile) typeOf(int) int64    { return 0x0bd00bd0 }

func (l *oneLustreFile) open(path string, flags int, permissions uint32) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if flags&unix.O_ASYNC == 0 && l.layout == nil {
		l.layout = []byte{0, 0, 0x10, 0, 1, 0, 0, 0} // one stripe of 1 MiB
	}
	return l.linux.open(path, flags, permissions)
}

func (l *oneLustreFile) ioctl(_ int, request uintptr, argument []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !bytes.Equal(argument[:24], append([]byte{0xd0, 0x0b, 0xd1, 0x0b}, make([]byte, 20)...)):
		return unix.EINVAL
	case request == 0x4008669b:
		copy(argument[24:], l.layout)
	case request != 0x4008669a || l.refuses || argument[30]&argument[31] != 0xff:
		return unix.EINVAL
	case l.layout != nil:
		return unix.EEXIST
	default:
		l.layout = slices.Clone(argument[24:32])
	}
	return nil
}

func TestStripingHints(t *testing.T) {
	const keys = "striping_unit striping_factor cb_buffer_size cb_nodes"
	for name, c := range map[string]struct {
		hints           map[string]string
		refuses, exists bool
		want            string // the values of keys
	}{
		"none":     {want: "1048576 1 1048576 1"},
		"both":     {hints: map[string]string{"striping_unit": "131072", "striping_factor": "6"}, want: "131072 6 131072 3"},
		"own":      {hints: map[string]string{"striping_unit": "131072", "striping_factor": "6", "cb_nodes": "4", "cb_buffer_size": "99"}, want: "131072 6 99 4"},
		"invalid":  {hints: map[string]string{"striping_unit": "1000", "striping_factor": "-2"}, want: "1048576 1 1048576 1"},
		"refused":  {hints: map[string]string{"striping_factor": "6"}, refuses: true, want: "1048576 1 1048576 1"},
		"existing": {hints: map[string]string{"striping_factor": "6"}, exists: true, want: "1048576 1 1048576 1"},
	} {
		t.Run(name, func(t *testing.T) {
			imitate(t, &oneLustreFile{refuses: c.refuses})
			path, mode := t.TempDir()+"/data", Create|WriteOnly|Exclusive
			if c.exists {
				fd, _ := kernel.open(path, unix.O_CREAT, 0o600)
				unix.Close(fd)
				mode &^= Exclusive
			}
			onRanks(t, 5, func(world *core.Comm) error {
				f, err := Open(world, path, mode, func(key string) (string, bool) { return c.hints[key], world.Rank == 0 }, 0)
				if err == nil {
					err = f.SetHints(nil, 0)
				}
				if err != nil {
					return err
				}
				var got []string
				hints := f.Hints()
				for key := range strings.FieldsSeq(keys) {
					got = append(got, hints[slices.Index(hints, key)+1])
				}
				if strings.Join(got, " ") != c.want {
					err = fmt.Errorf("%s are %v, want %s", keys, got, c.want)
				}
				return cmp.Or(f.Close(0), err)
			})
		})
	}
}

func TestEachTargetHasOneAggregator(t *testing.T) {
	nodes := make([]int32, 64) // 4 nodes, so 16 aggregators by default
	for rank := range nodes {
		nodes[rank] = int32(rank / 16)
	}
	plain := defaultHints(4<<20, nodes, true)
	for count, want := range map[int]int{1: 1, 6: 6, 64: 64, 100: 50, 77: 11} {
		h := plain.matching(striping{2 << 20, count})
		writers := map[int]int{}
		for stripe := range 3 * count {
			_, first := h.roundOf(stripe * h.striping.size)
			_, last := h.roundOf((stripe+1)*h.striping.size - 1)
			if before, seen := writers[stripe%count]; first != last || seen && before != first {
				t.Fatalf("of %d targets, number %d has several aggregators", count, stripe%count)
			}
			writers[stripe%count] = first
		}
		if h.aggregators != want {
			t.Errorf("%d targets have %d aggregators, want %d", count, h.aggregators, want)
		}
	}
	for _, s := range []striping{{4 << 20, 67}, {4 << 20, 0}, {1 << 30, 4}, {}} {
		if h := plain.matching(s); h.aggregators != plain.aggregators || h.chunk != plain.chunk {
			t.Errorf("%+v gives %d aggregators and chunks of %d bytes", s, h.aggregators, h.chunk)
		}
	}
}
