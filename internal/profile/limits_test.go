package profile

import (
	"errors"
	"math"
	"strings"
	"testing"
)

func TestLimits(t *testing.T) {
	list := func(entries int, entry string) string {
		return "[" + strings.Repeat(entry+",", entries-1) + entry + "]"
	}
	for _, c := range []struct {
		fields string
		memory int64
		want   string
	}{
		{`"ranks":[{}],"command":` + list(MaxEntries, `""`), math.MaxInt64, ""},
		{`"ranks":[{}],"ending":"\"[` + strings.Repeat(",", MaxEntries) + `\\"`, math.MaxInt64, ""},
		{`"ranks":` + list(MaxEntries+1, "{}"), math.MaxInt64, "more than 1048576 ranks"},
		{`"ranks":[{"calls":[{"waits":` + list(MaxEntries+1, "null") + `}]}]`, math.MaxInt64, "more than 1048576 ranks"},
		{`"ranks":` + list(1000, `{"sent":`+list(1000, "{}")+"}"), 64 << 20, "more than the 64 MiB"},
	} {
		_, err := Decode(strings.NewReader(`{"version":1,"hosts":[{}],`+c.fields+"}"), c.memory)
		if c.want == "" && err != nil || c.want != "" && (!errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%.40s: got %v, want %q", c.fields, err, c.want)
		}
	}
}
