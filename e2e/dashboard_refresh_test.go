package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store/redisstore"
)

func TestDashboardRefreshLeavesFocusAndTypingAlone(t *testing.T) {
	s := dashNewSite(t, dashUsualRules())
	s.send("ip", "203.0.113.1", 20)
	s.send("ip", "203.0.113.2", 10)
	tab := s.open()

	tab.shortcut("/")
	tab.press("half typed")
	tab.tabTo("#keys li:last-child button")
	s.send("ip", "203.0.113.2", 100)
	tab.waitText("#keys li", "203.0.113.2")
	if !tab.focusIs("#keys li:first-child button") || !tab.is(`document.querySelector("#find-key").value === "half typed"`) {
		t.Fatal("the focus must stay on its key as that moves up, and the typed text must stay")
	}

	tab.press("\r")
	tab.tabTo("#limits")
	tab.press("50/m")
	tab.waitText("#standing", "0 of 2 left")
	if _, err := s.lim.Reset(t.Context(), "ip", "203.0.113.2"); err != nil {
		t.Fatal(err)
	}
	tab.waitText("#standing", "2 of 2 left")
	tab.press("in\r")
	tab.waitText("#outcome", "to 50/min")
}

func TestDashboardShowsALostConnection(t *testing.T) {
	s := dashNewSite(t, dashUsualRules())
	var fault atomic.Value
	tab := dashOpen(t, dashServe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch fault.Load() {
		case "silence":
			<-r.Context().Done()
		case "a proxy's page":
			w.Write([]byte("<html>Please sign in"))
		default:
			s.handler.ServeHTTP(w, r)
		}
	})))
	for name, says := range map[string]string{"silence": "does not answer", "a proxy's page": "other than the dashboard"} {
		fault.Store(name)
		tab.waitText("#lost", says)
		if !tab.is(`document.title.startsWith("Offline") && getComputedStyle(document.querySelector("#rules")).opacity < 1`) {
			t.Errorf("%s: the title must say so, and the old figures must fade", name)
		}
		fault.Store("none")
		tab.waitText("#state", "Live")
		if lost := tab.text("#lost"); lost != "" {
			t.Errorf("%s: still shown: %s", name, lost)
		}
	}
}

func dashOnRedis(server *redistest.Server) core.Option {
	return core.WithStore(redisstore.New(server.Client(), "shop"))
}

func TestDashboardThroughARedisOutage(t *testing.T) {
	server := redistest.Start(t)
	s := dashNewSite(t, dashUsualRules(), dashOnRedis(server))
	s.wantPassed("api", dashSecret, 2)
	tab := s.open()
	tab.waitText("#overrides-scope", "whole fleet")

	server.Kill()
	tab.waitText("#alerts", "No answer from "+server.Addr)
	tab.waitText("#alerts", "admits its share of what a key had left")
	tab.waitText("#state", "Degraded")
	tab.waitText(".figures-scope", "this instance")
	tab.expected = []string{"status of 503"}
	tab.click("#keys button")
	tab.click("#block")
	tab.waitText("#outcome", "Not done: the store does not answer")

	server.Restart()
	tab.waitText("#state", "Live")
	refuseWrites := func(replicas string) {
		if err := server.Client().ConfigSet(t.Context(), "min-replicas-to-write", replicas).Err(); err != nil {
			t.Fatal(err)
		}
	}
	refuseWrites("1")
	tab.click("#block")
	tab.waitText("#outcome", "Unknown whether it was done")
	tab.waitText("#outcome", "safe to repeat")
	refuseWrites("0")
	tab.click("#block")
	tab.waitText("#outcome", "Blocked")
	s.wantPassed("api", dashSecret, 0)
}
