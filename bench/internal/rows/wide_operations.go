package rows

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
	"github.com/weir/weir/ops/dashboard"
	"github.com/weir/weir/ops/promlimit"
)

func (b *Bench) operationFeatures() []feature {
	listed := b.size(100_000)
	return []feature{
		{name: "10,000 overrides, all in use", then: override},
		{name: "10,000 keys in a Config, all in use", then: configure},
		{name: "list of 100,000 addresses, all clients on it", rule: func(_ *trial, r *core.Rule) {
			r.Match = match.Addresses(keyfunc.IP(), traffic.Keys(listed)...)
		}},
		{name: "list of 100,000 keys, all clients on it", rule: func(_ *trial, r *core.Rule) {
			r.Match = match.Keys(keyfunc.IP(), traffic.Keys(listed)...)
		}},
		{name: "list of 100,000 exempt IPv6 ranges, no client in them", serve: exempting(listed),
			clients: func(n int) []traffic.Client {
				return traffic.Clients(n, func(i int) netip.Addr { return traffic.IPv6(2*i + 1) })
			}},
		{name: "metrics, scraped ten times a second", then: scrape},
		{name: "dashboard, allowed", then: watch},
		{name: "dashboard, refused", then: watch, job: refusing, than: refused},
	}
}

// override gives each client its own limits, and blocks anybody who is missed.
func override(t *trial, r core.Rule) {
	ctx := context.Background()
	t.check(t.lim.Override(ctx, core.Override{Rule: r.Name, AllKeys: true, Limits: blocked}))
	for _, key := range traffic.Keys(t.load.Clients) {
		if err := t.lim.Override(ctx, core.Override{Rule: r.Name, Key: key, Limits: r.Limits}); err != nil {
			t.check(err)
			return
		}
	}
}

// configure does what override does, as a limit file would.
func configure(t *trial, r core.Rule) {
	keys := map[string][]core.Limit{}
	for _, key := range traffic.Keys(t.load.Clients) {
		keys[key] = r.Limits
	}
	t.check(t.lim.Configure(core.Config{r.Name: {Limits: blocked, Keys: keys}}))
}

// exempting lists every other range, so that a look-up goes as deep as any can.
func exempting(n int) func(*trial, *core.Policy) http.Handler {
	return func(_ *trial, p *core.Policy) http.Handler {
		ranges := make([]string, n)
		for i := range ranges {
			ranges[i] = netip.PrefixFrom(traffic.IPv6(2*i), 56).Masked().String()
		}
		return httplimit.New(p.Except(match.Addresses(keyfunc.IP(), ranges...)))(ok)
	}
}

func scrape(t *trial, _ core.Rule) {
	registry := prometheus.NewRegistry()
	t.check(registry.Register(promlimit.New(t.lim)))
	done := make(chan struct{})
	var scraper sync.WaitGroup
	scraper.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); ; {
			_, err := registry.Gather()
			t.check(err)
			select {
			case <-tick:
			case <-done:
				return
			}
		}
	})
	t.cleanup = append(t.cleanup, func() { close(done) }, scraper.Wait)
}

// watch has a dashboard record refusals.
func watch(t *trial, _ core.Rule) {
	dashboard.New(t.lim, dashboard.Token(rand.Text()))
}
