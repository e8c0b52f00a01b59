package hosts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// show writes hosts as "user@name/slots/max", without the parts that are not stated.
func show(hosts []Host) string {
	var words []string
	for _, h := range hosts {
		word := strings.TrimPrefix(fmt.Sprintf("%s@%s/%d/%d", h.User, h.Name, h.Slots, h.MaxSlots), "@")
		words = append(words, strings.TrimSuffix(strings.TrimSuffix(word, "/0"), "/0"))
	}
	return strings.Join(words, " ")
}

// expect compares a result with show's text or, after "!", with part of an error.
func expect(t *testing.T, input, want string, hosts []Host, err error) {
	t.Helper()
	part, refused := strings.CutPrefix(want, "!")
	if refused && errors.Is(err, fault.Arg) && strings.Contains(err.Error(), part) || !refused && err == nil && show(hosts) == want {
		return
	}
	t.Errorf("%.100q: got %.200q, %v; want %q", input, show(hosts), err, want)
}

var files = map[string]string{
	"a\nb\n":                         "a b",
	"a slots=2\nb slots=1\n":         "a/2 b/1",
	"a:2\nb:1":                       "a/2 b/1",
	"a\nb\nA\n":                      "a/2 b",
	"a:2\na\na slots=3\n":            "a/6",
	"\ufeffa\tSLOTS = 2\r\n\r\nb \r": "a/2 b",
	"a # one\rb// two\r":             "a b",
	"# caf\xe9\n  a#b\n":             "a",
	"a\u00a0slots\u00a0=2":           "a/2",

	"a slots=2 max_slots=4\nb max-slots=3":     "a/2/4 b/3/3",
	"a cpu=1 cpu_max=2\na count=1 slots-max=2": "a/2/4",
	"head slots=0\na":                          "a",
	"a:4 ifhn=a-ib binding=user:0,1 user=me":   "me@a/4",
	"a\nme@a\nb username=j.doe\nj@corp.org@c":  "me@a/2 j.doe@b j@corp.org@c",
	"w-0.job.svc slots=2\nw-0.other.svc.\nw-0": "w-0.job.svc/2 w-0.other.svc. w-0",
	"[::1]:2\n0::1\n[FD00::2]\nfd00::3:2":      "::1/3 FD00::2 fd00::3:2",
	"me@fe80::1%eth0 slots=2\n10.0.0.1:3":      "me@fe80::1%eth0/2 10.0.0.1/3",

	"":                        "!hosts names no host",
	"# a\nb slots=0":          "!hosts names no host",
	"a\r\n\r\nb c\r\n":        `!hosts:3: "c" is not key=value`,
	"a 4":                     `!hosts:1: "4" is not key=value`,
	"a slots=":                `!"slots=" is not key=value`,
	"a slots=-1":              `!"-1" is not a count`,
	"a:two":                   `!"two" is not a count`,
	"a:":                      `!"" is not a count`,
	"a slot=2":                `!unknown key "slot"`,
	"a port=2222":             "!.ssh/config",
	"a:2 slots=2":             `!"slots=2" repeats`,
	"me@a user=you":           `!"user=you" repeats`,
	"me@a\nyou@A":             "!hosts:2: a is given two users",
	"a slots=3 max_slots=2":   "!more than its max_slots",
	"a user=-oX":              "!not a user name",
	"a:4194305":               "!limit of 4194304 ranks",
	"a:4194304\nb":            "!hosts:2: the slots come to more than the limit",
	"a:999999999999999999999": "!limit of 4194304 ranks",
}

func TestReadFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hosts")
	try := func(text, want string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		hosts, err := ReadFile(path)
		expect(t, text, want, hosts, err)
	}
	for text, want := range files {
		try(text, want)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a slots=2\r\nb\r\n")
	try(wide, "a/2 b")
	try("a\n"+strings.Repeat("b", 1<<20), "!hosts:2: the line is too long")

	var many strings.Builder
	for i := range MaxHosts + 1 {
		fmt.Fprintln(&many, i)
	}
	try(many.String(), "!hosts:262145: there are more than the limit of 262144 hosts")

	for path, want := range map[string]string{path + "x": "!hostsx: no such file", filepath.Dir(path): "!is a directory"} {
		hosts, err := ReadFile(path)
		expect(t, path, want, hosts, err)
	}
}

var lists = map[string]string{
	"a":                       "a",
	"n1,n2,N1":                "n1/2 n2",
	"a:2, me@b:1,":            "a/2 me@b/1",
	"a:*,b:auto":              "a b",
	"[::1]:2,fd00::1,[::2]":   "::1/2 fd00::1 ::2",
	",":                       "!names no host",
	"a:x":                     `!in "a:x", "x" is not a count`,
	"a:2:3":                   "!not a host name",
	"[a]":                     "!not a host name",
	"[::1]2":                  "!not a host name",
	"@a":                      "!not a host name",
	"me@":                     "!not a host name",
	"a:2097152,b:2097152,c:1": "!limit of 4194304 ranks",
}

func TestParseList(t *testing.T) {
	for text, want := range lists {
		hosts, err := ParseList(text)
		expect(t, text, want, hosts, err)
	}
}

func TestOptionsAndCommandsAreRefused(t *testing.T) {
	for _, text := range []string{"-oProxyCommand=id", "-v", "a;id", "$(id)", "`id`", "a|b", "a'b", "a b", "a\nb", "a\x00", "a\x1b", "~", "a*", "a%h"} {
		for list, want := range map[string]string{
			text: "!not a host name", "me@" + text: "!not a host name", "[fe80::1%" + text + "]": "!not a host name", text + "@a": "!not a user name",
		} {
			hosts, err := ParseList(list)
			expect(t, list, want, hosts, err)
		}
	}
}

func read(text string) ([]Host, error) {
	var l list
	if err := scanLines(strings.NewReader(text), "hosts", "host file", func(_ int, line string) error { return l.addLine(line) }); err != nil {
		return nil, err
	}
	return l.finish("hosts")
}

// sound checks what holds of every result, and that the hosts read the same when written as a file.
func sound(t *testing.T, hosts []Host, err error) {
	if err != nil {
		if hosts != nil || !errors.Is(err, fault.Arg) {
			t.Fatalf("got %v with %v", hosts, err)
		}
		return
	}
	var file strings.Builder
	for _, h := range hosts {
		odd := func(r rune) bool {
			return r <= ' ' || r > '~' || strings.ContainsRune("!\"#$&'()*,/;<=>?[\\]^`{|}~", r)
		}
		if h.Name[0] == '-' || strings.HasPrefix(h.User, "-") || strings.ContainsFunc(h.Name+h.User, odd) {
			t.Fatalf("%+v is not safe to give to ssh", h)
		}
		file.WriteString(strings.TrimPrefix(h.User+"@"+h.Name, "@"))
		if h.Slots != 0 {
			fmt.Fprintf(&file, " slots=%d max_slots=%d", h.Slots, h.MaxSlots)
		}
		file.WriteByte('\n')
	}
	if again, err := read(file.String()); !slices.Equal(again, hosts) {
		t.Fatalf("%v read again as %v, %v", hosts, again, err)
	}
}

func FuzzFile(f *testing.F) {
	for text := range files {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hosts, err := read(text)
		sound(t, hosts, err)
	})
}

func FuzzList(f *testing.F) {
	for text := range lists {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hosts, err := ParseList(text)
		sound(t, hosts, err)
	})
}
