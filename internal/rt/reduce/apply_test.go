package reduce

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	dt "github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// use makes Apply use an instruction set until the test ends.
func use(t testing.TB, r isa) {
	chosen = r
	t.Cleanup(func() { chosen = isas[0] })
}

func onEachISA(t *testing.T, test func(*testing.T)) {
	for _, r := range isas {
		t.Run(r.name, func(t *testing.T) {
			use(t, r)
			test(t)
		})
	}
}

// guarded returns memory between two pages that cannot be read.
func guarded(t testing.TB, size int) []byte {
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	all, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	mem := all[page:][:size]
	if err := unix.Mprotect(mem, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return mem
}

// vectorTypes has a type of each kind that has routines, with a way to draw its awkward values.
func vectorTypes() map[*dt.Type]func(*rand.Rand) []byte {
	types := map[*dt.Type]func(*rand.Rand) []byte{
		dt.Float: single.draw, dt.Double: double.draw, dt.Complex: single.draw, dt.DoubleComplex: double.draw,
	}
	for _, typ := range []*dt.Type{dt.Int8, dt.Int16, dt.Int32, dt.Int64, dt.Uint8, dt.Uint16, dt.Uint32, dt.Uint64} {
		types[typ] = func(r *rand.Rand) []byte { return drawBytes(r, typ.Size()) }
	}
	return types
}

func TestVectorRoutinesMatchThePortableCode(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	const maxBytes = 3 * longBytes
	buffers := [3][]byte{guarded(t, 2*maxBytes), guarded(t, 2*maxBytes), guarded(t, 2*maxBytes)}
	want := make([]byte, len(buffers[0]))
	escaped = want
	onEachISA(t, func(t *testing.T) {
		for typ, draw := range vectorTypes() {
			random, size := rand.New(rand.NewPCG(uint64(typ.Kind()), 2)), typ.Size()
			var values []byte
			for len(values) < 64*maxBytes {
				values = append(values, draw(random)...)
			}
			for op := Max; op <= Bxor; op++ {
				k := For(op, typ)
				if k == 0 {
					continue
				}
				if chosen != portableISA && (typ.Class() != dt.ClassComplex || op == Sum) && chosen.long[op][typ.Kind()] == 0 {
					t.Errorf("%v of %s has no routine", op, typ.Name())
				}
				for round := range 3 * maxBytes / size {
					count := round / 3
					var at [3]int // against either guard page, or anywhere
					for i, b := range buffers {
						at[i] = []int{0, len(b) - count*size, random.IntN(128)}[random.IntN(3)]
						copy(b[at[i]:], values[16*random.IntN(maxBytes):][:count*size])
					}
					left, right, d := raw.Addr(&buffers[0][0])+uintptr(at[0]), raw.Addr(&buffers[1][0])+uintptr(at[1]), round%3
					copy(want, buffers[d])
					for i := 0; i < count*size; i += size {
						k.portable(raw.Addr(&want[at[d]+i]), left+uintptr(i), right+uintptr(i), 1)
					}
					k.Apply(raw.Addr(&buffers[d][0])+uintptr(at[d]), left, right, count)
					if !bytes.Equal(buffers[d], want) {
						t.Fatalf("%v of %d %s at %d into buffer %d:\n got %x\nwant %x", op, count, typ.Name(), at, d,
							buffers[d][at[d]:][:count*size], want[at[d]:][:count*size])
					}
				}
			}
		}
	})
}

// The results are written out, so that every architecture is held to the same bits.
func TestNaNRule(t *testing.T) {
	type value [2]uint64 // as a float32 and as a float64
	var (
		zero, one       = value{}, value{0x3f800000, 0x3ff0 << 48}
		inf, minusInf   = value{0x7f800000, 0x7ff0 << 48}, value{0xff800000, 0xfff0 << 48}
		quiet, invalid  = value{0x7fc00005, 0x7ff8<<48 | 5}, value{0xffc00000, 0xfff8 << 48}
		signal, quieted = value{0xff800009, 0xfff0<<48 | 9}, value{0xffc00009, 0xfff8<<48 | 9}
		all             = []Op{Sum, Prod, Min, Max}
	)
	onEachISA(t, func(t *testing.T) {
		for width, types := range [][2]*dt.Type{{dt.Float, dt.Complex}, {dt.Double, dt.DoubleComplex}} {
			check := func(op Op, typ *dt.Type, a, b, want []value) {
				encode := func(values []value) (b []byte) {
					for _, v := range values {
						b = append(b, binary.LittleEndian.AppendUint64(nil, v[width])[:4<<width]...)
					}
					return b
				}
				for _, count := range []int{1, 3, longBytes} {
					n := count * typ.Size()
					escaped = slices.Concat(bytes.Repeat(encode(a), count), bytes.Repeat(encode(b), count))
					For(op, typ).Apply(raw.Addr(&escaped[0]), raw.Addr(&escaped[0]), raw.Addr(&escaped[n]), count)
					if !bytes.Equal(escaped[:n], bytes.Repeat(encode(want), count)) {
						t.Errorf("%v of %d %s, %x and %x: got %x..., want %x", op, count, typ.Name(), encode(a), encode(b), escaped[:typ.Size()], encode(want))
					}
				}
			}
			for _, c := range []struct {
				ops        []Op
				a, b, want value
			}{
				{all, quiet, one, quiet}, {all, one, quiet, quiet}, {all, signal, inf, quieted}, {all, zero, signal, quieted},
				{all, quiet, signal, quiet}, {all, signal, quiet, quieted}, {all, quieted, quiet, quieted}, {all, quiet, quieted, quiet},
				{[]Op{Sum}, inf, minusInf, invalid}, {[]Op{Prod}, zero, inf, invalid},
			} {
				for _, op := range c.ops {
					check(op, types[0], []value{c.a}, []value{c.b}, []value{c.want})
				}
			}
			check(Sum, types[1], []value{quiet, inf}, []value{signal, minusInf}, []value{quiet, invalid})
			check(Prod, types[1], []value{one, quiet}, []value{signal, one}, []value{quieted, quiet})
			check(Prod, types[1], []value{inf, inf}, []value{one, one}, []value{invalid, inf})
		}
	})
}
