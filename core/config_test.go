package core_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
)

func TestConfigureReplacesTheLastConfigAndKeepsUsage(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.PerHour(3)))
		passes(t, p, "k", 2)
		config := core.Config{"r": {Limits: limits(core.PerHour(5)), Ban: new(time.Hour)}}
		must(t, lim.CheckConfig(config))
		equal(t, "left after a check", left(t, lim, "r", "k"), 1)
		must(t, lim.Configure(config))
		equal(t, "passes", passes(t, p, "k", 9), 3)
		equal(t, "with the ban", allow(t, p, "k").Reason, core.Banned)

		must(t, lim.Configure(core.Config{"r": {DryRun: new(true)}}))
		equal(t, "as a dry run", allow(t, p, "k"), core.Decision{Allowed: true})
		must(t, lim.Configure(nil))
		d := allow(t, p, "k")
		equal(t, "as the code says", fmt.Sprint(d.Reason, d.Limit), "exceeded 3")
	})
}

func TestABadConfigChangesNothing(t *testing.T) {
	type named = map[string][]core.Limit
	lim, five, queue := newLimiter(t), limits(core.PerHour(5)), limits(core.LeakyBucket(1, time.Second, 1))
	p := lim.Policy(keyed("a", core.PerHour(1)))
	lim.Policy(core.By("ip", keyfunc.IP(), five...), core.Global("queue", queue...))
	for _, c := range []struct {
		rule, field, want string
		config            core.RuleConfig
	}{
		{"nope", "", "the rules are a, ip, queue", core.RuleConfig{}},
		{"ip", "limits", "no limits", core.RuleConfig{Limits: []core.Limit{}}},
		{"ip", "plans", `plan "pro": no limits`, core.RuleConfig{Plans: named{"pro": nil}}},
		{"ip", "keys", keytext.Shorten(secret), core.RuleConfig{Keys: named{secret: nil}}},
		{"ip", "keys", `write "(empty)"`, core.RuleConfig{Keys: named{"": five}}},
		{"ip", "keys", "also names the client 2001:db8::/56", core.RuleConfig{Keys: named{"2001:db8::1": five, "2001:db8::2": five}}},
		{"queue", "keys", "no keys", core.RuleConfig{Keys: named{"k": five}}},
		{"queue", "ban", "lock everybody out", core.RuleConfig{Ban: new(time.Hour)}},
		{"ip", "", "one queue only", core.RuleConfig{Limits: queue}},
	} {
		config := core.Config{"a": {Limits: five}, c.rule: c.config}
		for _, err := range []error{lim.CheckConfig(config), lim.Configure(config)} {
			wantError(t, err, c.want)
			if e, ok := errors.AsType[*core.ConfigError](err); !ok || e.Field != c.field {
				t.Errorf("got %#v, want a ConfigError for field %q", err, c.field)
			}
		}
		equal(t, "the sound rule's limit", peek(t, p, "k").Limit, 1)
	}
}

func TestReloadFailedIsLoggedAndCounted(t *testing.T) {
	lim := newLimiter(t)
	sibling.Of(lim).ReloadFailed(errDown)
	equal(t, "failures", lim.Stats().ReloadFailures, 1)
	wantLogged(t, lim, errDown.Error(), 1)
}

func TestScale(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(scoped(core.Global("load", core.PerHour(100)), core.Instance))
		for factor, want := range map[float64]int{1: 100, 0.25: 25, 1e-9: 1} {
			must(t, sibling.Of(lim).Scale("load", factor))
			must(t, lim.Configure(nil))
			equal(t, "limit, after a reload", peek(t, p, "").Limit, want)
			equal(t, "scale in Stats", lim.Stats().Rules[0].Scale, factor)
		}
		must(t, sibling.Of(lim).Scale("load", 0.1))
		equal(t, "passes", passes(t, p, "", 20), 10)
		must(t, sibling.Of(lim).Scale("load", 1))
		equal(t, "left", left(t, lim, "load", ""), 90)

		for _, factor := range []float64{0, -1, 1.5, math.NaN()} {
			wantError(t, sibling.Of(lim).Scale("load", factor), "above 0 and at most 1")
		}
		lim.Policy(core.Global("fleet", core.PerHour(100)))
		wantError(t, sibling.Of(lim).Scale("fleet", 0.5), "core.Instance")
		wantIs(t, sibling.Of(lim).Scale("nope", 0.5), core.ErrUnknownRule)
	})
}
