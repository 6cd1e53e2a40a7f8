package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/redisserver"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/redisstore"
)

const dashNginxConf = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
	upstream fleet { %s }
	server { listen %s; location / { proxy_pass http://fleet; } }
}`

// dashBehindNginx returns the address of a page that the sites serve by turns.
func dashBehindNginx(t *testing.T, sites []*dashSite) string {
	var upstream string
	for _, s := range sites {
		server := httptest.NewServer(s.handler)
		t.Cleanup(server.Close)
		upstream += fmt.Sprintf("server %s; ", server.Listener.Addr())
	}
	port, err := redisserver.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { port.Close() })
	dir := t.TempDir()
	conf := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(conf, fmt.Appendf(nil, dashNginxConf, upstream, port.Addr()), 0o600); err != nil {
		t.Fatal(err)
	}
	nginx := exec.CommandContext(t.Context(), dashProgram(t, "nginx"), "-p", dir, "-c", conf)
	nginx.Stderr = t.Output()
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nginx.Wait() }) // it has been killed
	dashAwait(t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", port.Addr())
		return err == nil && conn.Close() == nil
	})
	return "http://" + port.Addr() + "/limits/"
}

func dashAwait(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func TestDashboardOfAFleetBehindNginx(t *testing.T) {
	t.Run("one server", func(t *testing.T) {
		server := redistest.Start(t)
		dashCheckFleet(t, 1280, func() redis.UniversalClient { return server.Client() })
	})
	t.Run("a Cluster, on a phone", func(t *testing.T) {
		cluster := redistest.StartCluster(t, 3, 0)
		dashCheckFleet(t, 360, func() redis.UniversalClient { return cluster.Client() })
	})
}

func dashCheckFleet(t *testing.T, width int64, connect func() redis.UniversalClient) {
	const name = `<i>Acme</i> International Consolidated Holdings & Sons`
	quota := core.By("quota", keyfunc.Given(), core.Monthly(1))
	quota.Account = func(context.Context, string) core.Account {
		return core.Account{Name: name, Limits: []core.Limit{core.Monthly(100)}}
	}
	var fleet []*dashSite
	for i := range 3 {
		s := dashNewSite(t, append(dashUsualRules(), quota), core.WithStore(redisstore.New(connect(), "shop")), core.WithTimeout(time.Minute))
		for j := range 20 {
			s.send("api", fmt.Sprint("client-", i, "-", j), 47)
		}
		s.send("api", dashSecret, 40)
		s.send("quota", dashSecret, 31)
		fleet = append(fleet, s)
	}
	tab := dashOpen(t, dashBehindNginx(t, fleet))
	tab.picture("fleet-early", "light", width, 900)
	tab.waitText("#instance", "3 instances reporting")
	tab.waitText("#keys li", "118")
	tab.waitText("#keys li", keytext.Shorten(dashSecret))
	tab.waitText(`#rules [data-id="api"]`, "2,818")
	tab.waitText(".figures-scope", "whole fleet")
	tab.waitText("#nearest li", "93%")
	tab.waitText("#nearest", name)
	tab.picture(fmt.Sprint("fleet-", width), "light", width, 1500)

	// Each call goes to another instance, and a 410 would be in the console.
	tab.click("#nearest button")
	tab.waitText("#standing", "7 of 100 left")
	tab.waitText("#editor-title", name)
	tab.do(chromedp.SendKeys(chromedp.CSS("#limits"), "500/month\r"))
	tab.waitText("#standing", "407 of 500 left")
	tab.click("#block")
	tab.waitText("#standing", "then 500 monthly again")
	tab.picture(fmt.Sprint("fleet-key-", width), "dark", width, 740)
	for _, s := range fleet {
		dashAwait(t, "the key is blocked", func() bool {
			d, err := s.policies["quota"].Peek(t.Context(), dashSecret)
			return err == nil && !d.Allowed
		})
	}
	tab.click("#unset")
	tab.waitText("#outcome", "Its override of 500 monthly is back")
	tab.waitText("#standing", "407 of 500 left")
	tab.click("#editor-close")
	tab.waitText("#overrides", name)
	tab.wait(`!document.querySelector("#nearest").innerText.includes("quota")`)
	tab.picture("fleet-late", "light", width, 900)
	if html := dashRun(tab, chromedp.OuterHTML(chromedp.CSS("html"))); strings.Contains(html, dashSecret) || tab.is(`document.querySelector("i")`) {
		t.Error("the page holds the whole key, or a name became markup")
	}
}
