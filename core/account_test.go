package core_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
)

// withAccounts returns a rule of 1 a month, or 10 on the plan "pro".
func withAccounts(name string, find func(key string) core.Account) core.Rule {
	return core.Rule{
		Name: name, Key: keyfunc.Header("X-Key"), Limits: limits(core.Monthly(1)),
		Plans:   map[string][]core.Limit{"pro": {core.Monthly(10)}, "team": {core.Monthly(20)}, "staff": {core.Unlimited()}},
		Account: func(_ context.Context, key string) core.Account { return find(key) },
	}
}

func TestEveryWayInSeesTheSameAccount(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		for name, key := range map[string]string{"short": "acme", "long": strings.Repeat("secret", 200)} {
			ctx, asked := t.Context(), 0
			anchor := time.Now().Add(-100 * time.Hour).Truncate(time.Second).In(time.FixedZone("", 5*3600+2700))
			_, end := core.Monthly(1).Period(anchor, time.Now())
			p := lim.Policy(withAccounts(name, func(got string) core.Account {
				asked++
				equal(t, "the key", got, key)
				return core.Account{Name: "Acme", Plan: "pro", Anchor: anchor}
			}))
			must(t, lim.Credit(ctx, core.Credit{Rule: name, Key: key, Amount: 5})) // begins the period
			equal(t, "Allow", allow(t, p, key).Remaining, 14)
			equal(t, "Peek", peek(t, p, key).Remaining, 14)
			equal(t, "Admit", admit(t, p, get("/", "X-Key", key)).Shown.ResetUnix, end.Unix())
			equal(t, "Acquire", acquire(t, p, core.Call{Key: key, Wait: true}).Remaining, 12)
			must(t, p.Do(ctx, core.Call{Key: key}, func(context.Context) error { return nil }))
			usage, err := p.Usage(ctx, core.Call{Key: key})
			must(t, err)
			equal(t, "Usage", usage[0].Remaining, 11)
			equal(t, "Lookup", left(t, lim, name, key), 11)
			equal(t, "calls of Account", asked, 8)

			inner, err := sibling.Of(lim).Rule(name)
			must(t, err)
			typed, _ := inner.Key(key)
			equal(t, "what an operator sees", inner.Accounts.NameOf(ctx, typed), "Acme")
		}
	})
}

func TestTheRequestComesBeforeTheAccount(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		rule := withAccounts("r", func(key string) core.Account {
			return map[string]core.Account{"pro": {Plan: "pro"}, "own": {Plan: "pro", Limits: limits(core.Monthly(30))}}[key]
		})
		rule.Plan = keyfunc.Header("X-Plan")
		rule.LimitsFor = func(r keyfunc.Request) []core.Limit {
			return map[string][]core.Limit{"yes": {core.Monthly(40)}}[keyfunc.Header("X-Contract")(r)]
		}
		p := lim.Policy(rule)
		for want, header := range map[int][]string{
			1: {"X-Key", "stranger"}, 10: {"X-Key", "pro"}, 30: {"X-Key", "own"},
			20: {"X-Key", "own", "X-Plan", "team"}, 40: {"X-Key", "own", "X-Contract", "yes"},
		} {
			equal(t, strings.Join(header, " "), admit(t, p, get("/", header...)).Decision.Limit, want)
		}
		equal(t, "under Call.Plan", acquire(t, p, core.Call{Key: "own", Plan: "team"}).Limit, 20)
		must(t, lim.Override(t.Context(), core.Override{Rule: "r", Plan: "pro", Limits: limits(core.Monthly(50))}))
		equal(t, "under an override of the account's plan", allow(t, p, "pro").Limit, 50)
		wantLogged(t, lim, "level=WARN", 0)
	})
}

func TestAnOverrideKeepsTheAccountsPeriod(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		anchor := time.Now().Add(-time.Hour).Truncate(time.Second).UTC()
		p := lim.Policy(withAccounts("r", func(string) core.Account { return core.Account{Anchor: anchor} }))
		must(t, lim.Override(t.Context(), core.Override{Rule: "r", Key: "k", Limits: limits(core.Daily(5))}))
		equal(t, "the reset", acquire(t, p, core.Call{Key: "k"}).Shown.ResetUnix, anchor.Unix()+24*3600)
	})
}

func TestAWaiterAsksForItsAccountOnce(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		var asked atomic.Int32
		p := lim.Policy(withAccounts("r", func(string) core.Account {
			asked.Add(1)
			return core.Account{Limits: limits(core.PerSecond(1))}
		}))
		start := time.Now()
		for range 3 {
			_, err := p.Wait(within(t, time.Minute), "k")
			must(t, err)
		}
		equal(t, "the wait", time.Since(start), 2*time.Second)
		equal(t, "calls of Account", asked.Load(), 3)
	})
}

func TestABadAccountIsNeverUnlimited(t *testing.T) {
	const secret = "sk_live_0123456789abcdef"
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		ctx, invalid := t.Context(), limits(core.Unlimited(), core.Monthly(-1))
		p := lim.Policy(withAccounts("invalid", func(key string) core.Account { return core.Account{Plan: key, Limits: invalid} }))
		equal(t, "passes on the rule's limits", passes(t, p, secret, 20), 1)
		equal(t, "passes on the plan's", passes(t, p, "pro", 20), 10)
		d, err := p.Allow(ctx, "staff")
		wantError(t, err, `"invalid"`, "invalid limits")
		equal(t, "allowed on an unlimited plan", d.Allowed, false)
		wantLogged(t, lim, "Account returned invalid limits", 1)

		broken := func(key string) core.Account { panic("no row for " + strings.TrimPrefix(key, "Bearer ")) }
		p = lim.Policy(keyed("slot", core.Concurrent(1), core.PerHour(1)), withAccounts("panics", broken))
		for _, wait := range []bool{false, true} {
			_, err = p.Acquire(ctx, core.Call{Key: "Bearer " + secret, Wait: wait})
			wantError(t, err, `"panics"`, "panicked")
		}
		wantError(t, lim.Credit(ctx, core.Credit{Rule: "panics", Key: secret, Amount: 1}), "panicked")
		equal(t, "the other rule", acquire(t, p, core.Call{Key: "Bearer " + secret, Rules: []string{"slot"}}).Allowed, true)
		wantLogged(t, lim, "no row for", 1)
		equal(t, "a dry run", allow(t, lim.Policy(dry(withAccounts("dry", broken))), secret).Allowed, true)
		wantLogged(t, lim, secret, 0)
	})
}

func TestARefusalNamesTheAccount(t *testing.T) {
	lim, name := newLimiter(t), ""
	lim.OnRefusal(func(r core.Refusal) { name = r.Account })
	passes(t, lim.Policy(withAccounts("r", func(key string) core.Account { return core.Account{Name: "of <" + key + ">"} })), "", 2)
	equal(t, "the name", name, "of <>")
}
