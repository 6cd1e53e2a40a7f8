package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/keyfunc"
)

func TestDashboardActsOnAShortenedKey(t *testing.T) {
	s := dashNewSite(t, dashUsualRules())
	s.wantPassed("api", dashSecret, 2)
	tab := s.open()
	tab.waitText("#keys", keytext.Shorten(dashSecret))

	tab.click("#keys button")
	tab.waitText("#standing", "0 of 2 left")
	tab.click("#reset")
	tab.waitText("#standing", "2 of 2 left")

	tab.click("#block")
	tab.waitText("#outcome", "Blocked ak_prod_…")
	s.wantPassed("api", dashSecret, 0)

	tab.expected = []string{"status of 400"}
	tab.do(chromedp.SendKeys(chromedp.CSS("#limits"), "1,000/min\n"))
	tab.waitText("#outcome", "digits alone")
	tab.do(chromedp.SetValue(chromedp.CSS("#limits"), "7/h, 9/day"), chromedp.KeyEvent(kb.Enter))
	tab.waitText("#standing", "7 of 7 left")
	s.wantPassed("api", dashSecret, 7)

	tab.click("#unset")
	tab.waitText("#standing", "0 of 2 left")
	if html := dashRun(tab, chromedp.OuterHTML(chromedp.CSS("html"))); strings.Contains(html, dashSecret) {
		t.Error("the page holds the whole key")
	}
}

func TestDashboardShowsMarkupAsText(t *testing.T) {
	const markup = `<i>x</i><img src=x onerror=console.log(1)>`
	limits := []core.Limit{core.PerHour(0)}
	s := dashNewSite(t, []core.Rule{{Name: markup, Key: keyfunc.Given(), Limits: limits, Plans: map[string][]core.Limit{markup: limits}}})
	s.wantPassed(markup, markup, 0)
	s.override(core.Override{Rule: markup, Plan: markup, Limits: limits})
	tab := s.open()
	tab.click("#keys button")
	tab.waitText("#standing", "Blocked")
	tab.click("#block")
	for _, selector := range []string{"#rules", "#keys", "#overrides", "#alerts", "#outcome"} {
		tab.waitText(selector, markup)
	}
	tab.waitText("#keys .key", "<i>x</i>…")
	tab.waitText("#editor-title", "<i>x</i>…")
	if tab.is(`document.querySelector("i, img")`) {
		t.Error("markup became elements")
	}
}

func TestDashboardByKeyboard(t *testing.T) {
	s := dashNewSite(t, dashUsualRules())
	s.wantPassed("api", dashSecret, 2)
	tab := s.open()

	tab.shortcut("/")
	tab.press(dashSecret + kb.Enter)
	tab.waitText("#standing", "0 of 2 left")
	tab.tabTo("#block")
	tab.press(kb.Enter)
	tab.waitText("#outcome", "Blocked")
	tab.press(kb.Escape)
	tab.wait(`document.activeElement.id === "find-key" && document.activeElement.value === ""`)

	tab.waitText("#overrides", "blocked")
	tab.tabTo("#overrides button")
	tab.press(kb.Enter)
	tab.tabTo("#confirm-yes")
	tab.press(kb.Enter)
	tab.waitText("#overrides", "None")
	if len(s.lim.Overrides()) > 0 || !tab.focusIs("#overrides-title") {
		t.Errorf("want no overrides, and the focus where their list begins; got %v", s.lim.Overrides())
	}
}

func TestDashboardAsksBeforeBlockingEverybody(t *testing.T) {
	s := dashNewSite(t, dashUsualRules())
	tab := s.open()
	tab.click(`#rules [data-id="ip"] button`)
	for _, key := range []string{kb.Enter, kb.Escape} { // Enter falls on Cancel
		tab.click("#block")
		tab.waitText("#confirm[open]", "Block all keys on rule ip?")
		tab.press(key)
		tab.wait(`!document.querySelector("#confirm[open]")`)
	}
	if outcome := tab.text("#outcome"); outcome != "" {
		t.Fatalf("after declining: %s", outcome)
	}
	s.wantPassed("ip", "203.0.113.7", 2)

	tab.click("#block")
	tab.waitText("#confirm[open]", "Block all keys")
	tab.click("#confirm-yes")
	tab.waitText("#alerts", "Rule ip blocks all keys")
	s.wantPassed("ip", "203.0.113.8", 0)
}

func TestDashboardPagesThroughOverrides(t *testing.T) {
	s := dashNewSite(t, dashUsualRules())
	for i := range 5000 {
		s.override(core.Override{Rule: "api", Key: fmt.Sprint("customer-", i), Limits: []core.Limit{core.PerHour(9)}})
	}
	s.override(core.Override{Rule: "ip", Key: "203.0.113.7", Limits: []core.Limit{core.Unlimited()}})
	tab := s.open()
	tab.click("#next")
	tab.waitText("#pager", "11–20 of 5,001")
	if !tab.is(`document.querySelectorAll("#overrides li").length === 10`) {
		t.Error("want ten rows")
	}
	tab.do(chromedp.Focus(chromedp.CSS("#overrides-rule")), chromedp.KeyEvent("i"))
	tab.wait(`document.querySelectorAll("#overrides li").length === 1`)
	tab.waitText("#overrides", "203.0.113.7")
}

func TestDashboardIgnoresAFormOnAnotherOrigin(t *testing.T) {
	s := dashNewSite(t, dashUsualRules())
	url := dashServe(t, s.handler)
	tab := dashOpen(t, url)
	other := dashServe(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><link rel="icon" href="data:,"><form method="post" enctype="text/plain" action="%s?api=block">
			<input name='{"rule":"api","key":"a' value='b"}'><button>Send</button></form>`, url)
	}))
	visitor, closeVisitor := chromedp.NewContext(tab.ctx) // a second tab, signed in like the first
	defer closeVisitor()
	if err := chromedp.Do(visitor, chromedp.Navigate(other), chromedp.Click(chromedp.CSS("button")), chromedp.WaitVisible(chromedp.CSS("pre"))); err != nil {
		t.Fatal(err)
	}
	(&dashTab{t: t, ctx: visitor}).waitText("pre", "cross-origin")
	s.wantPassed("api", "a=b", 2)
}
