package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// A dashTab is a page in a headless Chromium of its own.
type dashTab struct {
	t   *testing.T
	ctx context.Context

	urls, console []string
	expected      []string // parts of console messages that the test causes on purpose
}

// dashProgram returns the path of a program that goes by one of these names.
func dashProgram(t *testing.T, names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not on PATH", names[0])
	}
	t.Skipf("%s is not on PATH; scripts/test installs it", names[0])
	return ""
}

// dashOpen signs in to the dashboard at url. When the test ends, the page must
// have written nothing to the console and asked for nothing but itself.
func dashOpen(t *testing.T, url string) *dashTab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(dashProgram(t, "chromium", "chromium-browser", "Chromium", "google-chrome")), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-lcd-text", true), // smaller screenshots
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	tab := &dashTab{t: t, ctx: ctx}
	var reading sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		reading.Wait()
		tab.checkRecord(strings.TrimPrefix(url, "http://"))
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting chromium: %v", err)
	}
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	reading.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			tab.console = append(tab.console, m.Text)
		}
	})
	reading.Go(func() {
		for r, err := range requests {
			if err != nil {
				return
			}
			tab.urls = append(tab.urls, r.Request.URL)
		}
	})
	tab.do(chromedp.Navigate(strings.Replace(url, "//", "//ops:"+dashToken+"@", 1)))
	tab.wait(`document.querySelector("#instance")?.innerText`)
	return tab
}

func (tab *dashTab) checkRecord(page string) {
	for _, text := range tab.console {
		if !slices.ContainsFunc(tab.expected, func(part string) bool { return strings.Contains(text, part) }) {
			tab.t.Errorf("console: %s", text)
		}
	}
	if len(tab.urls) == 0 {
		tab.t.Error("no request was recorded")
	}
	for _, url := range tab.urls {
		if path, _, _ := strings.Cut(url, "?"); !strings.HasSuffix(path, page) && !strings.HasPrefix(url, "data:") {
			tab.t.Errorf("the page asked for %s", url)
		}
		if strings.Contains(url, dashSecret) {
			tab.t.Errorf("a key is in the address %s", url)
		}
	}
}

func (tab *dashTab) do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	dashRun(tab, chromedp.Steps(steps...))
}

func dashRun[T any](tab *dashTab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, 30*time.Second)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatal(err)
	}
	return value
}

func (tab *dashTab) is(expression string) bool {
	tab.t.Helper()
	return dashRun(tab, chromedp.Evaluate[bool]("Boolean("+expression+")"))
}

func (tab *dashTab) text(selector string) string {
	tab.t.Helper()
	return dashRun(tab, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector)))
}

func (tab *dashTab) wait(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !tab.is(expression); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			tab.t.Fatalf("never true: %s\nthe page says:\n%s", expression, tab.text("body"))
		}
	}
}

func (tab *dashTab) waitText(selector, text string) {
	tab.t.Helper()
	tab.wait(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

func (tab *dashTab) click(selector string) {
	tab.t.Helper()
	tab.do(chromedp.Click(chromedp.CSS(selector)))
}

func (tab *dashTab) press(keys string) {
	tab.t.Helper()
	tab.do(chromedp.KeyEvent(keys))
}

// shortcut sends a key as one event. press would type it even if the page cancels it.
func (tab *dashTab) shortcut(key string) {
	tab.t.Helper()
	down := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: key}
	if _, err := chromedp.Call(tab.ctx, input.DispatchKeyEvent, down); err != nil {
		tab.t.Fatal(err)
	}
}

func (tab *dashTab) focusIs(selector string) bool {
	tab.t.Helper()
	return tab.is(fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

// tabTo presses Tab until the focus is on selector.
func (tab *dashTab) tabTo(selector string) {
	tab.t.Helper()
	for presses := 0; !tab.focusIs(selector); presses++ {
		if presses == 40 {
			tab.t.Fatalf("Tab does not reach %s", selector)
		}
		tab.press("\t")
	}
}
