package e2e

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
)

// To renew the README's picture:
//
//	go test -run TestDashboardLayout -dashboard.traffic 5m -dashboard.pictures /tmp
//	pngquant --nofs -f -o ../docs/images/dashboard.png /tmp/dashboard.png
var (
	dashPictures = flag.String("dashboard.pictures", "", "write screenshots of the dashboard to this `directory`")
	dashTraffic  = flag.Duration("dashboard.traffic", time.Second, "how long traffic runs before the screenshots")
)

const dashMetered = "ak_live_a-third-made-up-api-key"

var dashShopAccounts = map[string]core.Account{
	dashSecret:  {Name: "Acme"},
	dashMetered: {Name: "Globex", Limits: []core.Limit{core.Monthly(100)}},
}

func dashShopRules() []core.Rule {
	return []core.Rule{
		core.By("ip", keyfunc.IP(), core.PerSecond(20), core.PerMinute(300)),
		{
			Name: "api", Key: keyfunc.Given(), Limits: []core.Limit{core.PerMinute(60)}, Plans: map[string][]core.Limit{"pro": {core.PerMinute(6000)}},
			Account: func(_ context.Context, key string) core.Account { return dashShopAccounts[key] },
		},
		{Name: "login", Key: keyfunc.IP(), Limits: []core.Limit{core.PerMinute(5)}, Ban: 10 * time.Minute, Failure: core.FailClosed},
		{Name: "search", Key: keyfunc.IP(), Limits: []core.Limit{core.PerMinute(30)}, DryRun: true},
		core.Global("checkout", core.TokenBucket(40, time.Second, 80)),
	}
}

// dashShopTraffic is a shop's day: steady buyers, a rush at checkout, a guesser
// of passwords and, towards the end, two scrapers. It goes on until the test ends.
func dashShopTraffic(fleet []*dashSite, length time.Duration) {
	random := rand.New(rand.NewPCG(1, 2))
	const tick = 200 * time.Millisecond
	about := func(perSecond float64) int {
		return int(perSecond*tick.Seconds()*(0.5+random.Float64()) + random.Float64())
	}
	start := time.Now()
	for now := range time.Tick(tick) {
		s := fleet[random.IntN(len(fleet))]
		at := now.Sub(start).Seconds() / length.Seconds()
		hump := func(middle, width float64) float64 { return math.Exp(-(at - middle) * (at - middle) / (width * width)) }
		rise := func(middle float64) float64 { return 1 / (1 + math.Exp((middle-at)*60)) }
		for rule, rate := range map[string]float64{"ip": 90 + 50*hump(0.4, 0.15), "api": 40, "login": 4, "search": 18} {
			for range about(rate) {
				s.send(rule, fmt.Sprintf("10.1.%d.%d", random.IntN(40), random.IntN(250)), 1)
			}
		}
		s.send("checkout", "", about(16+50*hump(0.4, 0.09)))
		s.send("ip", "203.0.113.7", about(150*rise(0.7)))
		s.send("ip", "2001:db8:4f00::/56", about(45*rise(0.8)))
		s.send("api", dashSecret, about(3+22*hump(0.2, 0.07)+14*hump(0.6, 0.05)))
		s.send("login", "198.51.100.23", about(9*rise(0.3)*(1-rise(0.55))))
		s.send("api", "ak_test_another-made-up-api-key", about(1.4))
		s.send("search", "192.0.2.61", about(6))
		if s.t.Context().Err() != nil {
			return
		}
	}
}

func (tab *dashTab) picture(name, scheme string, width, height int64) {
	tab.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		tab.t.Fatal(err)
	}
	var device []chromedp.EmulateViewportOption
	if width < 500 {
		device = append(device, chromedp.EmulateMobile, chromedp.EmulateTouch)
	}
	tab.do(chromedp.EmulateViewport(width, height, device...))
	overflowing := dashRun(tab, chromedp.Evaluate[[]string](fmt.Sprintf(`[...document.querySelectorAll("header, section, li, dialog")]
		.filter((e) => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > %d).map((e) => e.innerText)`, width)))
	if len(overflowing) > 0 {
		tab.t.Errorf("%s: too wide: %q", name, overflowing)
	}
	if dark := tab.is(`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`); dark != (scheme == "dark") {
		tab.t.Errorf("%s: the page is not %s", name, scheme)
	}
	if *dashPictures != "" {
		if err := os.WriteFile(filepath.Join(*dashPictures, name+".png"), dashRun(tab, chromedp.CaptureScreenshot()), 0o644); err != nil {
			tab.t.Fatal(err)
		}
	}
}

func TestDashboardLayout(t *testing.T) {
	server := redistest.Start(t, "--maxmemory", "256mb")
	s := dashNewSite(t, dashShopRules(), dashOnRedis(server))
	fleet := []*dashSite{s, dashNewSite(t, dashShopRules(), dashOnRedis(server)), dashNewSite(t, dashShopRules(), dashOnRedis(server))}
	s.send("api", dashMetered, 93)
	s.override(core.Override{Rule: "api", Plan: "pro", Limits: []core.Limit{core.PerMinute(9000)}, For: 8 * time.Hour})
	s.override(core.Override{Rule: "ip", Key: "192.0.2.10", Limits: []core.Limit{core.Unlimited()}})
	tab := s.open()
	var traffic sync.WaitGroup
	traffic.Go(func() { dashShopTraffic(fleet, *dashTraffic) })
	t.Cleanup(traffic.Wait)
	time.Sleep(*dashTraffic)
	s.override(core.Override{Rule: "ip", Key: "203.0.113.7", Limits: []core.Limit{core.PerMinute(0)}, For: time.Hour})
	s.send("ip", "203.0.113.7", 1)
	tab.waitText("#keys", "blocked")
	tab.wait(`document.querySelector("#rules .allowed .trace")`)

	tab.picture("dashboard", "light", 1280, 862)
	tab.picture("dashboard-dark", "dark", 1280, 862)
	tab.picture("dashboard-phone", "light", 360, 1500)
	s.send("api", dashSecret, 61)
	tab.click(`#keys li[data-id$=" api"] button`)
	tab.waitText("#standing", "of 60 left")
	tab.picture("dashboard-phone-key", "dark", 360, 740)
	tab.picture("dashboard-key", "light", 1280, 862)
	tab.click("#editor-close")
	tab.click(`#rules [data-id="api"] button`)
	tab.click("#block")
	tab.waitText("#confirm[open]", "Block all keys")
	tab.picture("dashboard-confirm", "dark", 1280, 862)
	tab.click("#confirm-no")
	tab.click("#editor-close")

	server.Kill()
	tab.waitText("#alerts", "Answering 503: login")
	tab.waitText("#rules", "failed (503)")
	tab.picture("dashboard-degraded", "dark", 1280, 960)
}
