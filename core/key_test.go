package core_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

const secret = "sk_live_4f9d0c7b1e8a4352a6b7"

// hookKey returns the Key that a refusal hook gets for a text.
func hookKey(t *testing.T, text string) (key core.Key) {
	t.Helper()
	lim := newLimiter(t)
	lim.OnRefusal(func(r core.Refusal) { key = r.Key })
	allow(t, lim.Policy(keyed("r", core.PerHour(0))), text)
	return key
}

func TestAKeyNeverPrintsWhole(t *testing.T) {
	key := hookKey(t, secret)
	equal(t, "Whole", key.Whole(), secret)
	var out bytes.Buffer
	for _, v := range []any{key, &key, core.Refusal{Key: key}, map[int]core.Key{1: key}, struct{ unexported core.Key }{key}} {
		out.Reset()
		for _, verb := range strings.Fields("%v %+v %#v %s %q %x %d %p %w %.99s") {
			fmt.Fprintf(&out, verb+"\n", v)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "key", v)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", v)
		must(t, json.NewEncoder(&out).Encode(v))
		if text := out.String(); strings.Contains(text, secret[12:]) || strings.Contains(text, fmt.Sprintf("%x", secret[12:])) {
			t.Errorf("a %T shows the key:\n%s", v, text)
		}
	}
}

func TestHowAKeyIsShown(t *testing.T) {
	for _, whole := range []string{"203.0.113.7", "2001:db8::/56", "2001:db8::1", "2:203.0.113.7", "2:1:203.0.113.7", "2:2001:db8:1:2:3:4:5:6", "(empty)", "(all)"} {
		equal(t, "shown", hookKey(t, whole).String(), whole)
	}
	equal(t, "the zero Key", core.Key{}.String()+core.Key{}.Whole(), "(all)(all)")
	for whole, start := range map[string]string{
		secret: "sk_live_", "bob": "b", "x": "", "1:alice": "1:", "ünïcödé": "ün", "\n\x1b[2Jabcd": "??[",
		"fe80::1%" + secret: "fe80::1%", "[::1%hunter2]:80": "[::1%", "hunter2:203.0.113.7": "hunter",
		"4111111111111111:203.0.113.7": "41111111",
	} {
		digest := store.DigestOf(whole)
		equal(t, "shown", hookKey(t, whole).String(), fmt.Sprintf("%s…%x", start, digest[:3]))
	}
}

func TestAnAddressMayBeTypedInAnySpelling(t *testing.T) {
	ip, user := keyfunc.IP(), keyfunc.User("uid")
	v4 := []string{"203.0.113.7", " 203.0.113.7 ", "203.0.113.7:80", "::ffff:203.0.113.7", "[::ffff:cb00:7107]:80", "203.0.113.7/32", "64:ff9b::203.0.113.7"}
	v6 := []string{"2001:db8:0:1ff::1", "2001:DB8:0:01FF:0:0:0:1", "[2001:db8:0:1ff::1]", "[2001:db8:0:1ff::1%eth0]:80"}
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		for name, c := range map[string]struct {
			key       keyfunc.Func
			peer      string
			spellings []string
		}{
			"IPv4":         {ip, "203.0.113.7:1", v4},
			"proxy":        {keyfunc.XForwardedFor("10.0.0.0/8"), "203.0.113.7:1", v4},
			"IPv6":         {ip, "[2001:db8:0:100::9]:1", append(v6, "2001:db8:0:100::/56", "2001:db8:0:1ff::/64")},
			"/48":          {keyfunc.IPv6Prefix(ip, 48), "[2001:db8:0:ffff::9]:1", append(v6, "2001:db8::/48")},
			"/128":         {keyfunc.IPv6Prefix(ip, 128), "[2001:db8:0:1ff::1]:1", v6},
			"First":        {keyfunc.First(user, ip), "203.0.113.7:1", append(v4, "2:203.0.113.7")},
			"First, IPv6":  {keyfunc.First(user, ip), "[2001:db8:0:100::9]:1", append(v6, "2:2001:db8:0:100::/56", "2:2001:db8:0:1ff::1")},
			"nested First": {keyfunc.First(user, keyfunc.First(ip)), "203.0.113.7:1", append(v4, "2:1:203.0.113.7")},
			"Join":         {keyfunc.Join(ip, keyfunc.Route()), "203.0.113.7:1", []string{"203.0.113.7|(unmatched)"}},
		} {
			p := lim.Policy(core.By(name, c.key, core.PerHour(9)))
			applies := func() int { return admit(t, p, from(c.peer)).Decision.Limit }
			for _, typed := range c.spellings {
				what, o := name+", "+typed, core.Override{Rule: name, Key: typed, Limits: limits(core.PerHour(5))}
				must(t, lim.Override(t.Context(), o))
				equal(t, what+": overridden", applies(), 5)
				equal(t, what+": another client", admit(t, p, from("[2001:db9::1]:1")).Decision.Limit, 9)
				o.Key = c.spellings[0]
				must(t, lim.ClearOverride(t.Context(), o))
				equal(t, what+": cleared", applies(), 9)
				must(t, lim.Configure(core.Config{name: {Keys: map[string][]core.Limit{typed: {core.PerHour(7)}}}}))
				equal(t, what+": configured", applies(), 7)
				must(t, lim.Configure(nil))
				equal(t, what+": looked up", left(t, lim, name, typed), 6)
				equal(t, what+": reset", reset(t, lim, name, typed), true)
			}
		}
	})
}

func TestAKeyThatOnlyLooksLikeAnAddressIsTakenAsTyped(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		for name, key := range map[string]keyfunc.Func{
			"header":  keyfunc.Header("Key"),
			"panicky": func(r keyfunc.Request) string { return r.HTTP().Header["Key"][0] },
		} {
			p := lim.Policy(core.By(name, key, core.PerHour(9)))
			must(t, lim.Override(t.Context(), core.Override{Rule: name, Key: "2001:db8::1", Limits: limits(core.PerHour(5))}))
			equal(t, name, admit(t, p, get("/", "Key", "2001:db8::1")).Decision.Limit, 5)
			equal(t, name+", a neighbour", admit(t, p, get("/", "Key", "2001:db8::2")).Decision.Limit, 9)
		}
		allow(t, lim.Policy(core.By("ip", keyfunc.IP(), core.PerHour(9))), "2001:db8::1")
		equal(t, "Reset finds a direct call's key", reset(t, lim, "ip", "2001:db8::1"), true)
	})
}

func TestTheEmptyKeyIsOneCounterWithAName(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.By("r", keyfunc.IP(), core.PerHour(2)))
		var refused core.Key
		lim.OnRefusal(func(r core.Refusal) { refused = r.Key })
		admit(t, p, from("@"))
		admit(t, p, from(""))
		equal(t, "allowed", allow(t, p, "").Allowed, false)
		equal(t, "name", refused.String(), "(empty)")
		equal(t, "found", reset(t, lim, "r", "(empty)"), true)
	})
}

func TestAHugeKey(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p, huge := lim.Policy(keyed("r", core.PerHour(1))), strings.Repeat("k", 1<<20)
		var refused core.Key
		lim.OnRefusal(func(r core.Refusal) { refused = r.Key })
		equal(t, "passes of two keys that differ at the end", passes(t, p, huge+"a", 2)+passes(t, p, huge+"b", 2), 2)
		equal(t, "a hook gets a short stand-in", len(refused.Whole()) < 100, true)
		equal(t, "Reset takes either", reset(t, lim, "r", refused.Whole()) && reset(t, lim, "r", huge+"a"), true)
		must(t, lim.Override(t.Context(), core.Override{Rule: "r", Key: huge + "b", Limits: limits(core.PerHour(3))}))
		equal(t, "passes with an override", passes(t, p, huge+"b", 4), 3)
	})
}

func TestOnlyARouteRuleShowsRoutesWhole(t *testing.T) {
	lim := core.New()
	lim.Policy(core.ByRoute("routes", core.PerHour(1)), core.By("given", keyfunc.Given(), core.PerHour(1)))
	for _, c := range []struct {
		rule, text string
		whole      bool
	}{
		{"routes", "GET /users/:id", true},
		{"routes", "(unmatched)", true},
		{"routes", "sk_live_0123456789", false},
		{"given", "GET /reset/0123456789", false},
	} {
		rule, err := sibling.Of(lim).Rule(c.rule)
		must(t, err)
		if _, key := rule.Key(c.text); (key == c.text) != c.whole {
			t.Errorf("%+v: shown as %v", c, key)
		}
	}
}
