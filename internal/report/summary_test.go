package report_test

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/report"
	"github.com/tutti-mpi/tutti/internal/report/reporttest"
)

func TestSummary(t *testing.T) {
	lost := reporttest.Rename(reporttest.Troubled(1000), strings.Repeat(reporttest.Hostile, 9))
	for rank := 500; rank < 600; rank += 2 {
		lost.Ranks[rank] = profile.Rank{}
	}
	for _, c := range []struct {
		p    *profile.Profile
		want string
	}{
		{reporttest.Quiet(1), "\nNo findings.\n"},
		{reporttest.Solver(4), "MPI_Allreduce        solver.c:88                    300    31%     31%  wait at NxN, rank 2\n"},
		{reporttest.Troubled(4096), " smaller findings.\n"},
		{lost, "There are no figures for ranks 500, 502, 504 and 47 more.\n"},
		{&profile.Profile{Ending: "no such program"}, "The job ended early: no such program\n"},
	} {
		var out strings.Builder
		if err := report.Summary(&out, c.p, "my run.json"); err != nil {
			t.Fatal(err)
		}
		text := out.String()
		t.Log("\n" + text)
		if strings.Count(text, "\n") > 24 || !strings.Contains(text, c.want) || !strings.HasSuffix(text, "tutti report 'my run.json'\n") {
			t.Errorf("want a screenful with %q and the file's name", c.want)
		}
		for line := range strings.SplitSeq(text, "\n") {
			if utf8.RuneCountInString(line) > 100 || strings.ContainsFunc(line, func(r rune) bool { return !strconv.IsGraphic(r) }) {
				t.Errorf("too long or not plain text: %q", line)
			}
		}
	}
}

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{report.Text("é 名\x1b[0m\n\u202e"), `é 名\x1b[0m\n\u202e`},
		{report.Duration(999.6), "1.00 µs"},
		{report.Duration(-1234e6), "-1.23 s"},
		{report.Duration(9000e9), "2.50 h"},
		{report.Bytes(1023.0), "1023 B"},
		{report.Bytes(int64(3) << 29), "1.50 GiB"},
		{report.Count(100000), "100,000"},
		{report.Percent(0.0996), "10%"},
		{report.Ranks([]int{0, 1, 2, 5}), "ranks 0-2, 5"},
		{report.Clip("abcdefghij", 8), "ab...hij"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
