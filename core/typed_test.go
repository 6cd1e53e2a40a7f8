package core_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/redisstore"
)

func TestOtherSpellingsOfAKey(t *testing.T) {
	lim := core.New()
	lim.Policy(
		core.By("joined", keyfunc.Join(keyfunc.IP(), keyfunc.Header("U")), core.PerHour(1)),
		core.By("host", keyfunc.Host(), core.PerHour(1)),
		core.By("given", keyfunc.Given(), core.PerHour(1)),
	)
	for _, c := range [][3]string{
		{"joined", "2001:db8::5|al", "2001:db8::/56|al"},
		{"joined", "::ffff:192.0.2.1|2001:db8::5", "192.0.2.1|2001:db8::5"},
		{"host", "API.example.com", "api.example.com"},
		{"given", "2001:db8::5|Al", "2001:db8::5|Al"},
	} {
		rule, err := sibling.Of(lim).Rule(c[0])
		must(t, err)
		if key, _ := rule.Key(c[1]); key != c[2] {
			t.Errorf("%v: got %q", c, key)
		}
	}
}

func TestAnOverrideThatNoRequestMeetsIsLogged(t *testing.T) {
	for _, c := range []struct {
		override core.Override
		logged   bool
	}{
		{core.Override{Rule: "ip", Key: "192.0.2.9"}, false},
		{core.Override{Rule: "own", Key: "2001:db8::1"}, true},
		{core.Override{Rule: "dry", Key: "alice"}, true},
		{core.Override{Rule: "plans", Key: "alice"}, false},
		{core.Override{Rule: "plans", Plan: "por"}, true},
		{core.Override{Rule: "plans", Plan: "pro"}, false},
	} {
		var log strings.Builder
		lim, one := core.New(core.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))), []core.Limit{core.PerHour(1)}
		lim.Policy(
			core.By("ip", keyfunc.IP(), one...),
			core.By("own", func(r keyfunc.Request) string { return keyfunc.IP()(r) }, one...),
			dry(keyed("dry", one...)),
			core.Rule{Name: "plans", Key: keyfunc.Header("U"), Limits: one, Plans: map[string][]core.Limit{"pro": one}},
		)
		c.override.Limits = one
		if err := lim.Override(t.Context(), c.override); err != nil || (log.Len() > 0) != c.logged {
			t.Errorf("%+v: got %v and the log %q", c, err, &log)
		}
	}
}

func TestABlockBlocksOrIsRefused(t *testing.T) {
	ip, user, block := keyfunc.IP(), keyfunc.Header("U"), limits(core.PerHour(0))
	for _, c := range []struct {
		key         keyfunc.Func
		typed, want string // want is in the error, if there should be one
	}{
		{keyfunc.First(user, ip), "alice", ""},
		{keyfunc.First(user, ip), "1:alice", ""},
		{keyfunc.Join(ip, user), "2001:db8::1|alice", ""},
		{ip, "2001:db8::1", ""},
		{keyfunc.First(user, keyfunc.Header("V")), "alice", `"1:alice"`},
		{ip, "127.0.0.256", `"203.0.113.7"`},
		{ip, "localhost", `"203.0.113.7"`},
		{keyfunc.Join(ip, user), "alice", `"203.0.113.7|alice"`},
	} {
		for door, set := range map[string]func(*core.Limiter) error{
			"Override": func(lim *core.Limiter) error {
				return lim.Override(t.Context(), core.Override{Rule: "r", Key: c.typed, Limits: block})
			},
			"Configure": func(lim *core.Limiter) error {
				return lim.Configure(core.Config{"r": {Keys: map[string][]core.Limit{c.typed: block}}})
			},
		} {
			lim, r := newLimiter(t), get("/", "U", "alice")
			p, what := lim.Policy(core.By("r", c.key, core.PerHour(9))), door+" of "+c.typed
			if c.want != "" {
				wantError(t, set(lim), `rule "r"`, c.want)
				continue
			}
			must(t, set(lim))
			r.RemoteAddr = "[2001:db8::1]:1"
			equal(t, what+", in middleware", admit(t, p, r).Decision.Reason, core.NeverFits)
			equal(t, what+", in a direct call", allow(t, p, c.typed).Reason, core.NeverFits)
			equal(t, what+", by Call.Keys", acquire(t, p, core.Call{Keys: map[string]string{"r": c.typed}}).Reason, core.NeverFits)
		}
	}
}

func TestEveryDoorCountsUnderOneSpelling(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.By("r", keyfunc.IP(), core.PerHour(9)))
		admit(t, p, from("[2001:db8::1]:1"))
		allow(t, p, "2001:DB8::2")
		allowN(t, p, "[2001:db8::3]:80", 2)
		acquire(t, p, core.Call{Request: get("/"), Keys: map[string]string{"r": "2001:db8::4"}})
		equal(t, "left", left(t, lim, "r", "2001:db8::5"), 4)
		equal(t, "found by Reset", reset(t, lim, "r", "2001:db8::6"), true)
		equal(t, "left afterwards", peek(t, p, "2001:db8::/56").Remaining, 9)
	})
}

func TestNoSlotsBlockADirectCall(t *testing.T) {
	lim := core.New()
	p := lim.Policy(core.By("r", keyfunc.Given(), core.PerHour(1)))
	equal(t, "Override", lim.Override(t.Context(), core.Override{Rule: "r", Key: "k", Limits: []core.Limit{core.Concurrent(0)}}), nil)
	if d, err := p.Allow(t.Context(), "k"); err != nil || d.Reason != core.NeverFits {
		t.Errorf("got %+v, %v; want a refusal", d, err)
	}
}

func TestAResetThatFailsLiftsNoBan(t *testing.T) {
	server := redistest.Start(t)
	lim := core.New(core.WithStore(redisstore.New(server.Client(), "test")),
		core.WithTimeout(2*time.Second), core.WithLogger(slog.New(slog.DiscardHandler)))
	defer lim.Close()
	p := lim.Policy(core.Rule{Name: "r", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(1)}, Ban: time.Hour})
	for i, want := range []core.Reason{0, core.Banned, core.Banned} {
		if i == 2 {
			server.Kill()
			if _, err := lim.Reset(t.Context(), "r", "k"); !errors.Is(err, core.ErrUnavailable) {
				t.Errorf("Reset: got %v, want ErrUnavailable", err)
			}
		}
		if d, err := p.Allow(t.Context(), "k"); err != nil || d.Reason != want {
			t.Errorf("request %d: got %+v, %v; want %v", i, d, err, want)
		}
	}
}
