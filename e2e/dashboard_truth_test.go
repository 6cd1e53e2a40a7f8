package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
)

// dashDemoRules are those of examples/demo, with windows that outlast a test.
func dashDemoRules() []core.Rule {
	return []core.Rule{
		core.By("hello", keyfunc.IP(), core.PerHour(10)),
		{
			Name: "search", Key: keyfunc.First(keyfunc.Header("X-Api-Key"), keyfunc.IP()),
			Limits: []core.Limit{core.PerHour(3)}, Plans: map[string][]core.Limit{"pro": {core.PerHour(60)}},
			Plan: keyfunc.Header("X-Plan"),
		},
	}
}

func (tab *dashTab) choose(selector, value string) {
	tab.t.Helper()
	tab.is(fmt.Sprintf(`Object.assign(document.querySelector(%q), {value: %q}).dispatchEvent(new Event("change"))`, selector, value))
}

func (tab *dashTab) lookUp(rule, key string) {
	tab.t.Helper()
	tab.choose("#find-rule", rule)
	tab.click("#find-key")
	tab.press(key + "\r")
}

func TestDashboardTellsTheTruthAboutAKey(t *testing.T) {
	s := dashNewSite(t, dashDemoRules())
	for range 10 {
		if _, err := s.policies["search"].Acquire(t.Context(), core.Call{Key: "pro-key", Plan: "pro"}); err != nil {
			t.Fatal(err)
		}
	}
	s.wantPassed("search", "127.0.0.9", 3)
	tab := s.open()
	tab.expected = []string{"status of 400"}
	tab.waitText("#instance", "alone")

	tab.lookUp("search", "pro-key")
	tab.waitText("#standing", "Its plan is unknown")
	if text := tab.text("#standing"); strings.Contains(text, "refused") {
		t.Errorf("of a key with 50 left: %s", text)
	}
	tab.choose("#editor-plan", "pro")
	tab.waitText("#standing", "50 of 60 left")
	tab.choose("#span", "")
	tab.click("#block")
	tab.waitText("#outcome", "until cleared")
	if d, _ := s.policies["search"].Acquire(t.Context(), core.Call{Key: "1:pro-key", Plan: "pro"}); d.Allowed {
		t.Error("the key is not blocked")
	}
	tab.click("#editor-close")

	tab.lookUp("hello", "127.0.0.256")
	tab.waitText("#standing", "is not an address")
	if !tab.is(`document.querySelector("#span").value === "1h"`) {
		t.Error("another key's span is still selected")
	}
	tab.click("#block")
	tab.waitText("#outcome", `Not done: rule "hello": "127.0.0.256" is not an address; write the key like`)
	tab.click("#editor-close")

	tab.click(`#keys [data-id^="2:127.0.0.9"] button`)
	tab.choose("#editor-rule", "hello")
	tab.click("#block")
	tab.waitText("#outcome", "Blocked 127.0.0.9 on rule hello")
	s.wantPassed("hello", "127.0.0.9", 0)
	tab.click("#editor-close")

	const row = `#keys [data-id$=" hello"]`
	tab.waitText(row, "blocked")
	s.override(core.Override{Rule: "hello", Key: "127.0.0.9", Limits: []core.Limit{core.PerHour(0)}, For: time.Second})
	tab.waitText(row, "at the time")
	if text := tab.text(row); strings.Contains(text, "blocked") {
		t.Errorf("after the block has ended: %s", text)
	}
}

func TestDashboardTellsTheTruthAboutAChange(t *testing.T) {
	s := dashNewSite(t, dashDemoRules())
	s.override(core.Override{Rule: "hello", Key: "192.0.2.1", Limits: []core.Limit{core.PerHour(5)}})
	s.wantPassed("hello", "192.0.2.1", 5)
	var resets atomic.Int64
	tab := dashOpen(t, dashServe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("api") == "reset" {
			resets.Add(1)
		}
		s.handler.ServeHTTP(w, r)
	})))
	tab.expected = []string{"status of 400", "status of 409"}

	tab.click("#keys button")
	tab.waitText("#standing", "0 of 5 left")
	tab.click("#reset")
	tab.waitText("#outcome", "Reset 192.0.2.1")
	tab.is(`document.querySelector("#reset").dispatchEvent(new MouseEvent("click", {detail: 2}))`) // however quick the answer was
	tab.waitText("#standing", "5 of 5 left")
	tab.click("#editor-close")

	tab.click("#overrides button")
	s.override(core.Override{Rule: "hello", Key: "192.0.2.1", Limits: []core.Limit{core.PerHour(0)}})
	tab.waitText("#overrides", "blocked")
	tab.click("#confirm-yes")
	tab.waitText("#toast", "Not done: the override has changed")
	s.wantPassed("hello", "192.0.2.1", 0)

	tab.click(`#rules [data-id="search"] button`)
	tab.do(chromedp.SendKeys(chromedp.CSS("#limits"), "20/hx\r"))
	tab.waitText("#outcome", "Not done")
	if tab.is(`document.querySelector("#confirm[open]")`) {
		t.Error("the question came before the error")
	}
	tab.do(chromedp.SetValue(chromedp.CSS("#limits"), "20/h, 5/s"))
	tab.press("\r")
	tab.waitText("#confirm[open]", "Plan pro gets lower: from 60/h to 20/h and 5/s.")
	tab.waitText("#confirm[open]", "starts afresh: 5/s")
	tab.picture("dashboard-phone-confirm", "light", 360, 740)
	if n := resets.Load(); n != 1 {
		t.Errorf("a double click made %d resets", n)
	}
}

// A real overload would starve the browser, so its figures are put into the status on the way.
func TestDashboardShowsAnOverload(t *testing.T) {
	s := dashNewSite(t, []core.Rule{overload.Rule("load")})
	healthy, shedding := `"limit":0,"limiting":0,"shedding":0,"in_flight":0,"waiting":0,"shed":{"0":0}`,
		`"limit":24,"limiting":1,"shedding":1,"in_flight":25,"waiting":3,"shed":{"0":7,"-1":900}`
	var overloaded atomic.Bool
	tab := dashOpen(t, dashServe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("api") != "status" || !overloaded.Load() {
			s.handler.ServeHTTP(w, r)
			return
		}
		status := httptest.NewRecorder()
		s.handler.ServeHTTP(status, r)
		fmt.Fprint(w, strings.Replace(status.Body.String(), healthy, shedding, 1))
	})))
	tab.waitText("#rules", "no limit in force")
	overloaded.Store(true)
	tab.waitText("#rules", "limit 24 at once")
	tab.waitText("#rules", "900 of priority -1, 7 of priority 0")
	tab.picture("dashboard-overload", "light", 360, 900)
}
