package e2e

import (
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/ops/dashboard"
	"github.com/weir/weir/ops/limitfile"
	"github.com/weir/weir/ops/promlimit"
	"github.com/weir/weir/store/redisstore"
)

type soakFleet struct {
	t         *testing.T
	servers   []*redistest.Server
	admin     redis.UniversalClient
	instances []*soakInstance
	transport *http.Transport
	upstream  string
	metrics   *prometheus.Registry
	tally     *soakTally
	books     atomic.Pointer[soakBooks] // of this round

	file        string
	fileSliding int // what the last good file gave that rule

	requests, bursts atomic.Int64
	seen             sync.Map // of the things that the traffic has brought about
}

type soakInstance struct {
	fleet           *soakFleet
	name, url       string
	limiter         *core.Limiter
	inbound, login  *core.Policy
	waited, metered *core.Policy
	lasting         map[string]*core.Policy // by their one rule
	outbound        *http.Client
	dashboard       http.Handler
	shed            atomic.Int64
}

func soakNewFleet(t *testing.T, servers []*redistest.Server) *soakFleet {
	f := &soakFleet{
		t: t, tally: soakNewTally(), servers: servers, metrics: prometheus.NewPedanticRegistry(),
		transport: &http.Transport{MaxIdleConnsPerHost: 64}, file: filepath.Join(t.TempDir(), "limits.yaml"),
	}
	f.admin = f.connect()
	t.Cleanup(f.transport.CloseIdleConnections)
	f.upstream = f.listen(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if rand.N(8) == 0 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = io.WriteString(w, "from upstream")
	}))
	f.rewriteFile(0)
	for _, adapter := range soakAdapters {
		in := f.newInstance(adapter.name)
		in.url = f.listen(in.outermost(adapter.build(in)))
		f.instances = append(f.instances, in)
	}
	overrides := []core.Override{
		{Rule: "fixed", AllKeys: true, Limits: []core.Limit{soakBounds["fixed"].limit}},
		{Rule: "bucket", Key: soakBlocked, Limits: []core.Limit{soakPer(0)}},
	}
	for _, rule := range soakKeyed { // a rule's first override makes its table, which is no leak
		overrides = append(overrides, core.Override{Rule: rule, Key: soakExempt, Limits: []core.Limit{core.Unlimited()}})
	}
	for _, o := range overrides {
		soakEventually(t, func() error { return f.instances[0].limiter.Override(t.Context(), o) })
	}
	f.checkAgreement()
	return f
}

func (f *soakFleet) newInstance(name string) *soakInstance {
	// The lease is long, so that a leaked slot does not come back by itself.
	shared := redisstore.New(f.connect(), "soak", redisstore.WithLease(time.Hour))
	lim := core.New(core.WithStore(shared), core.WithReserves(), core.WithLogger(slog.New(slog.DiscardHandler)))
	f.t.Cleanup(func() { lim.Close() })

	in := &soakInstance{fleet: f, name: name, limiter: lim}
	outbound := in.declare()
	in.outbound = &http.Client{Transport: httplimit.Transport(outbound, soakWire{in}, httplimit.WithMaxPause(100*time.Millisecond))}

	in.dashboard = dashboard.New(lim, func(*http.Request) bool { return true })
	lim.OnQuota(soakAlertShare, f.noteAlert)
	lim.OnRefusal(func(r core.Refusal) {
		if r.DryRun != (r.Rule == "trial") {
			f.t.Errorf("%s: rule %q refused with DryRun %v", name, r.Rule, r.DryRun)
		}
		if r.Reason == core.Overloaded {
			in.shed.Add(1)
		}
		f.saw(r.Rule + ": " + r.Reason.String())
	})
	prometheus.WrapRegistererWith(prometheus.Labels{"app": name}, f.metrics).MustRegister(promlimit.New(lim))
	if err := limitfile.Watch(f.t.Context(), lim, f.file, limitfile.WithInterval(100*time.Millisecond)); err != nil {
		f.t.Fatal(err)
	}
	return in
}

func (f *soakFleet) listen(h http.Handler) (url string) {
	server := httptest.NewServer(h)
	f.t.Cleanup(server.Close)
	return server.URL
}

func (f *soakFleet) saw(thing string) { f.seen.Store(thing, true) }

// unseen lists what must have happened for a pass to mean anything, and has not yet.
func (f *soakFleet) unseen() (missing []string) {
	wanted := []string{
		"panic", "cancelled", "timed out", "failed closed", "relayed", "degraded", "reset", "overridden", "scraped",
		"waited", "credited", "alerted", "share used up", "reserves outlasted Redis",
		"log: " + core.Banned.String(), "login: " + core.Banned.String(), "bucket: " + core.NeverFits.String(),
		"quota: " + core.QuotaUsedUp.String(), "queue: " + core.QueueFull.String(), "slots: " + core.Busy.String(), "flaky: " + core.BreakerOpen.String(),
	}
	for _, rule := range []string{"sliding", "fixed", "bucket", "plans", "metered", "strict", "lenient", "trial"} {
		wanted = append(wanted, rule+": "+core.Exceeded.String())
	}
	for _, thing := range wanted {
		if _, ok := f.seen.Load(thing); !ok {
			missing = append(missing, thing)
		}
	}
	return missing
}

// soakPause reports false if ctx has ended.
func soakPause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
