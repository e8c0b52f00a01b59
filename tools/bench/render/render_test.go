package render

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// sample has made-up figures, and every field of version 1.
func sample(t *testing.T) *measure.Report {
	t.Helper()
	var r measure.Report
	if err := json.Unmarshal(read(t, "version1.json"), &r); err != nil {
		t.Fatal(err)
	}
	return &r
}

func TestJSONKeepsItsForm(t *testing.T) {
	r := sample(t)
	text, err := JSON(r)
	if err != nil || r.Version != measure.Version {
		t.Fatal(r.Version, err)
	}
	var got, want any
	if json.Unmarshal(text, &got) != nil || json.Unmarshal(read(t, "version1.json"), &want) != nil || !cmp.Equal(want, got) {
		t.Error(cmp.Diff(want, got))
	}
}

func TestTable(t *testing.T) {
	if diff := cmp.Diff(string(read(t, "table.txt")), Table(sample(t))); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAWholeRunIsCalledHealthy(t *testing.T) {
	r := sample(t)
	r.Findings, r.Wrong = nil, nil
	for _, r.Complete = range []bool{true, false} {
		if text := Table(r); strings.Contains(text, "No findings") != r.Complete {
			t.Errorf("complete is %v:\n%s", r.Complete, text)
		}
	}
}

func TestPage(t *testing.T) {
	r := sample(t)
	r.Hosts[0].Name, r.Rows[3].Forced[0].Name = "<b>n1</b>&", "<u>x"
	content, err := Page(r)
	if err != nil {
		t.Fatal(err)
	}
	page := string(content)
	for _, want := range []string{"&lt;b&gt;n1&lt;/b&gt;&amp;", "</i>&lt;u&gt;x<", "</i>tree-2<", "</i>send loop, by hand<", "! cliff ! guideline at 1 B", "color: #0072b2", "wrong data on rank 2"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if found := regexp.MustCompile(`<b>|<u>|<script|<link|src=|href=|url\(|@import|NaN|Inf`).FindString(page); found != "" {
		t.Errorf("the page has %q", found)
	}
	if plots := strings.Count(page, "<svg"); plots != 4 {
		t.Errorf("it has %d plots", plots)
	}
}

func TestProgressPrinter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log, screen bytes.Buffer
		for _, m := range []*ProgressPrinter{{To: &log}, {To: &screen, Terminal: true}} {
			for done := range 8 {
				m.Show(measure.Progress{Stage: "first", Done: done, Total: 8})
				time.Sleep(time.Second)
			}
			m.Show(measure.Progress{Stage: "second", Total: 1})
			m.Clear()
		}
		if diff := cmp.Diff("tutti: first: 0 of 8 done\ntutti: first: 5 of 8 done\ntutti: second: 0 of 1 done\n", log.String()); diff != "" {
			t.Error(diff)
		}
		if text := screen.String(); !strings.Contains(text, "7/8") || strings.Contains(text, "\n") {
			t.Errorf("the terminal got %q", text)
		}
	})
}
