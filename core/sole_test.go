package core_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// A policy of one limit takes a shorter way. A second rule that never applies
// sends it the long way, and must change nothing that a user can see.
func TestAPolicyOfOneLimitDecidesLikeAnyOther(t *testing.T) {
	idle := core.Global("idle", core.PerSecond(1)).When(match.Path("/never"))
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			short, long := playOneLimit(t, seed), playOneLimit(t, seed, idle)
			for i := range max(len(short), len(long)) {
				if i >= min(len(short), len(long)) || short[i] != long[i] {
					t.Fatalf("seed %d, line %d:\nalone %q\nbeside another rule %q", seed, i, short[i:min(i+1, len(short))], long[i:min(i+1, len(long))])
				}
			}
		})
	}
}

// playOneLimit returns all that random traffic shows of a rule.
func playOneLimit(t *testing.T, seed uint64, others ...core.Rule) (seen []string) {
	time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)))
	start, random := time.Now().Unix(), rand.New(rand.NewPCG(seed, 0))
	limits := []core.Limit{
		core.PerSecond(3), core.PerSecond(0), core.SlidingLog(4, time.Second), core.FixedWindow(2, time.Second),
		core.TokenBucket(2, time.Second, 3), core.Unlimited(),
	}
	limit := func() []core.Limit { return []core.Limit{limits[random.IntN(len(limits))]} }
	rule := core.Rule{Name: "api", Key: []keyfunc.Func{keyfunc.Header("Key"), nil}[seed%2], Limits: limit()}
	lim := core.New(core.WithLogger(slog.New(slog.DiscardHandler)))
	p := lim.Policy(slices.Concat([]core.Rule{rule}, others)...).Except(match.Path("/healthz"))
	see := func(v ...any) { seen = append(seen, fmt.Sprintf("%+v", v)) }
	lim.OnRefusal(func(r core.Refusal) { see(r.Rule, r.Key, r.Reason, r.RetryAfter, r.Request != nil) })
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	for range 200 {
		key, ctx := []string{"ann", "ann", "bob", "", strings.Repeat("k", 2000)}[random.IntN(5)], t.Context()
		if random.IntN(20) == 0 {
			ctx = ended
		}
		switch roll := random.IntN(100); {
		case roll < 35:
			see(p.Allow(ctx, key))
		case roll < 45:
			see(p.AllowN(ctx, key, random.IntN(3)))
		case roll < 80:
			r := httptest.NewRequestWithContext(ctx, http.MethodGet, []string{"/", "/", "/healthz"}[random.IntN(3)], nil)
			r.Header.Set("Key", key)
			var adm core.Admission
			err := p.Admit(r, nil, &adm)
			adm.Shown.ResetUnix = max(adm.Shown.ResetUnix-start, -1)
			see(adm, err)
		case roll < 95:
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		case roll < 98:
			see(lim.Configure(core.Config{"api": {Limits: limit(), DryRun: new(random.IntN(4) == 0)}}))
		default:
			see(lim.Override(t.Context(), core.Override{Rule: "api", AllKeys: true, Limits: limit(), For: 500_500 * time.Microsecond}))
		}
	}
	stats := lim.Stats().Rules[0]
	see(stats.Allowed, stats.Refused, stats.DryRefused)
	return seen
}
