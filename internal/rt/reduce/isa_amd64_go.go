//go:build amd64

package reduce

import "golang.org/x/sys/cpu"

var avx2, avx512 table

func vectorISAs() []isa {
	all := []isa{{"AVX-512", &avx2, &avx512}, {"AVX2", &avx2, &avx2}}
	switch x := &cpu.X86; {
	case !x.HasAVX2:
		return nil
	case x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ:
		return all
	}
	return all[1:]
}
