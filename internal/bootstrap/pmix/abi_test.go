//go:build pmix && cgo

package pmix

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDeclarationsMatchTheHeaders(t *testing.T) {
	unpacked, _ := filepath.Glob(os.Getenv("TEST_TOOLS") + "/cluster/usr/lib/*/pmix2/include")
	if len(unpacked) == 0 && os.Getenv("CI") != "true" {
		t.Skip("make test fetches PMIx's headers")
	}
	data, err := os.ReadFile("abi.h")
	if err != nil {
		t.Fatal(err)
	}
	header, source := string(data), "#include <pmix.h>\n#include \"abi.h\"\n"
	all := func(pattern string) [][]string { return regexp.MustCompile(pattern).FindAllStringSubmatch(header, -1) }
	assert := func(format string, args ...any) {
		source += fmt.Sprintf("_Static_assert("+format+", \"\");\n", args...)
	}
	for _, constant := range all(`#define T(\w+) (.)`) {
		if constant[2] == `"` {
			assert("__builtin_strcmp(T%s, %[1]s) == 0", constant[1])
		} else {
			assert("T%s == (%[1]s)", constant[1])
		}
	}
	structures := all(`(?s)typedef struct \{\n(.*?)\n\} t(\w+);`)
	for _, s := range structures {
		assert("sizeof(t%s) == sizeof(%[1]s)", s[2])
		for line := range strings.Lines(s[1]) {
			member := regexp.MustCompile(`(\w+)[;\[]`).FindStringSubmatch(line)[1]
			assert("offsetof(t%s, %s) == offsetof(%[1]s, %[2]s)", s[2], member)
			assert("sizeof(((t%s *)0)->%s) == sizeof(((%[1]s *)0)->%[2]s)", s[2], member)
		}
	}
	withRealTypes := strings.NewReplacer("tpmix_", "pmix_").Replace
	callbacks, functions := all(`typedef void \(\*t(\w+)\)(.*);`), all(`typedef (.*)T(PMIx_\w+)(.*);`)
	for _, c := range callbacks {
		assert("__builtin_types_compatible_p(void (*)%s, %s)", withRealTypes(c[2]), c[1])
	}
	for _, f := range functions {
		assert("__builtin_types_compatible_p(%s%s, __typeof__(%s))", f[1], withRealTypes(f[3]), f[2])
	}
	if got, want := len(structures)+len(callbacks)+len(functions), strings.Count(header, "typedef"); got != want {
		t.Errorf("found %d types of %d", got, want)
	}
	cc := exec.Command("cc", "-fsyntax-only", "-I.", "-xc", "-")
	cc.Env, cc.Stdin = append(os.Environ(), "C_INCLUDE_PATH="+strings.Join(unpacked, ":")), strings.NewReader(source)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
