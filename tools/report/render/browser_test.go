package render

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/report"
	"github.com/tutti-mpi/tutti/internal/report/reporttest"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages")

func browser(t *testing.T) context.Context {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	// The defaults switch background networking off, and the sandbox too for root alone.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

// inspectPage is a script that returns what a reader would see, as a pageState.
const inspectPage = `(() => {
	const all = selector => [...document.querySelectorAll(selector)], box = e => e.getBoundingClientRect();
	const area = e => box(e).width * box(e).height;
	const work = all(all('.column').length ? '.column .compute' : '.bar .compute').sort((a, b) => area(b) - area(a))[0];
	return {
		Title: document.title, Text: document.body.innerText, Background: getComputedStyle(document.body).backgroundColor,
		Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
		Foreign: all('script, img, link, iframe, [src], [href], [onerror]').length + performance.getEntriesByType('resource').length,
		Busiest: work.parentElement.title, BusiestWidth: box(work).width,
		Cell: Math.min(...all('.map i').map(e => Math.min(box(e).width, box(e).height))),
		Hot: all('.map i.h5').map(e => e.title),
	};
})()`

type pageState struct {
	Title, Text, Background, Busiest string
	Overflow, Foreign                int
	BusiestWidth, Cell               float64
	Hot                              []string
}

// dense has every rank send to every other, which makes the largest page.
func dense(p *profile.Profile) *profile.Profile {
	for rank := range p.Ranks {
		for to := rank % 20; to < len(p.Ranks); to += 20 {
			p.Ranks[rank].Sent = append(p.Ranks[rank].Sent, profile.Traffic{To: to, Over: "ofi", Messages: 1, Bytes: 1 << 20})
		}
	}
	return p
}

func TestPageInBrowser(t *testing.T) {
	ctx := browser(t)
	for _, c := range []struct {
		name      string
		p         *profile.Profile
		text, hot string
	}{
		{"4", reporttest.Solver(4), "Rank 2 arrived last in 97% of the calls", "3 sent to 0: 280 MiB"},
		{"1000", dense(reporttest.Solver(1000)), "A cell sums 20 by 20 ranks", "980-999 waited for 0-19: "},
		{"4-hostile", reporttest.Rename(reporttest.Solver(4), reporttest.Hostile), "solve" + report.Text(reporttest.Hostile), "0 waited for 2: 4.00 s"},
		{"1000-hostile", reporttest.Rename(reporttest.Troubled(1000), reporttest.Hostile), "solve" + report.Text(reporttest.Hostile), "0-19 sent to 0-19: "},
	} {
		page, path := must(Page(report.New(c.p))), filepath.Join(t.TempDir(), "page.html")
		if err := profile.Save(path, page); err != nil || len(page) > 600<<10 {
			t.Fatalf("%s: %d bytes, %v", c.name, len(page), err)
		}
		if err := chromedp.Do(ctx, chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String())); err != nil {
			t.Fatal(err)
		}
		for _, v := range []struct {
			scheme, background string
			width              int64
			minSize            float64 // pixels across a column or a cell
		}{{"light", "rgb(255, 255, 255)", 1200, 4}, {"dark", "rgb(21, 25, 30)", 600, 2}} {
			must(0, chromedp.Do(ctx, chromedp.EmulateViewport(v.width, 800)))
			scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: v.scheme}}
			must(chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme}))
			got := must(chromedp.Run(ctx, chromedp.Evaluate[pageState](inspectPage)))
			if *screenshots != "" {
				picture := must(chromedp.Run(ctx, chromedp.FullScreenshot(100)))
				must(0, profile.Save(fmt.Sprintf("%s/%s-%s.png", *screenshots, c.name, v.scheme), picture))
			}
			for what, ok := range map[string]bool{
				"its own title":            strings.HasPrefix(got.Title, "Profile of ./solver"),
				"the text " + c.text:       strings.Contains(got.Text, c.text),
				"the scheme's background":  got.Background == v.background,
				"no scrolling sideways":    got.Overflow == 0,
				"no script and no fetch":   got.Foreign == 0,
				"rank 2 to stand out":      strings.HasPrefix(got.Busiest, "rank 2 on node00") && got.BusiestWidth >= v.minSize,
				"cells that can be seen":   got.Cell >= v.minSize,
				"a hot cell with " + c.hot: strings.Contains(strings.Join(got.Hot, "\n"), c.hot),
			} {
				if !ok {
					t.Errorf("%s, %s: want %s, got %.200v", c.name, v.scheme, what, got)
				}
			}
		}
	}
}
