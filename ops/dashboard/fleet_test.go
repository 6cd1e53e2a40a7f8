package dashboard_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
	"github.com/weir/weir/store/redisstore"
)

// newFleet returns n sites on one Redis, each with the usual rules and some more.
func newFleet(t *testing.T, client redis.UniversalClient, n int, more ...core.Rule) (fleet []*site) {
	for range n {
		s := newSite(t, core.WithStore(redisstore.New(client, "shop")), core.WithTimeout(time.Minute), core.WithLogger(slog.New(slog.DiscardHandler)))
		t.Cleanup(func() { s.lim.Close() })
		s.declare(more...)
		fleet = append(fleet, s)
	}
	return fleet
}

// await polls, since instances post and hear of changes on the real clock.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func sumOf(steps []int) (sum int) {
	for _, n := range steps {
		sum += n
	}
	return sum
}

func TestTheFirstOverallIsShownFirst(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ instances, local, theirs, each int }{{2, 600, 3, 2}, {100, 20, 2, 1}} {
		client := redistest.Start(t).Client()
		closed := core.By("closed", keyfunc.Given(), core.PerHour(0))
		closed.Scope = core.Instance // so that its refusals need no call
		fleet := newFleet(t, client, tt.instances, closed)
		for i, s := range fleet {
			for j := range tt.local {
				s.send("closed", fmt.Sprint("client-", i, "-", j), tt.theirs)
			}
			s.send("closed", secret, tt.each)
		}
		total := tt.instances * (tt.theirs*tt.local + tt.each)
		for _, s := range fleet[:2] {
			var seen status
			var r ruleStatus
			await(t, "every refusal is counted", func() bool {
				seen = s.status()
				r = seen.Rules[len(seen.Rules)-1]
				return r.Total.Refused == total
			})
			if first := r.MostRefused[0]; first.Key != short || first.Count != tt.instances*tt.each || sumOf(r.History["refused"]) != total {
				t.Errorf("%+v: listed %s, and charted %d of %d", tt, listed(r.MostRefused), sumOf(r.History["refused"]), total)
			}
			if got := seen.Fleet; !got.Shared || got.Reporting+got.Silent != tt.instances {
				t.Errorf("%+v: the fleet is %+v", tt, got)
			}
		}
		notes := fmt.Sprint(client.HGetAll(t.Context(), "shop:weir1:{04s}:@notes").Val())
		if !strings.Contains(notes, short) || strings.Contains(notes, secret[9:]) {
			t.Errorf("%+v: want the key in Redis, shortened", tt)
		}
		for _, s := range fleet {
			s.lim.Close()
		}
	}
}

func TestAHandleWorksOnAnyInstance(t *testing.T) {
	t.Parallel()
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	quota := core.By("quota", keyfunc.Given(), core.Monthly(1))
	quota.Account = func(_ context.Context, key string) core.Account {
		if key != secret {
			t.Errorf("Account was asked about %q", key)
		}
		return core.Account{Name: "<b>Acme</b>", Limits: []core.Limit{core.Monthly(4)}, Anchor: time.Now().AddDate(0, 0, -10).Truncate(24 * time.Hour).In(zone)}
	}
	search := core.By("search", keyfunc.First(keyfunc.Header("X-Key"), keyfunc.IP()), core.PerHour(1))
	fleet := newFleet(t, redistest.Start(t).Client(), 2, quota, search)
	a, b := fleet[0], fleet[1]
	for _, s := range fleet {
		if err := s.lim.Configure(core.Config{"api": {Keys: map[string][]core.Limit{secret: {core.PerHour(3)}}}}); err != nil {
			t.Fatal(err)
		}
	}
	a.send("quota", secret, 5)
	a.send("search", secret, 2)
	a.send("search", "127.0.0.9", 3)
	var rules []ruleStatus
	await(t, "the keys are listed", func() bool {
		rules = b.status().Rules
		rules = rules[len(rules)-2:]
		return rules[1].Total.Refused == 3 && len(rules[1].MostRefused) == 2 && rules[1].MostRefused[0].Count == 2
	})
	key, address, header := rules[0].MostRefused[0], rules[1].MostRefused[0], rules[1].MostRefused[1]
	if near := rules[0].Nearest; key.Name != "<b>Acme</b>" || len(near) != 1 || near[0].Name != key.Name || near[0].Capacity != 4 {
		t.Errorf("want the account's name and limit in %+v and %+v", key, near)
	}
	do := func(call, rule string, k refusedKey, rest, want string) {
		t.Helper()
		if got := b.call(call, fmt.Sprintf(`{"rule":%q,"handle":%q%s}`, rule, k.Handle, rest)).Body.String(); !strings.Contains(got, want) {
			t.Errorf("%s on %s: got %s, want %s", call, rule, got, want)
		}
	}
	passes := func(rule, key string, want int) {
		t.Helper()
		if got := b.send(rule, key, 10); got != want {
			t.Errorf("%s: %d passed, want %d", rule, got, want)
		}
	}
	do("lookup", "quota", key, "", `"account_seen":true,"limits":[{"limit":"4 monthly","capacity":4,"remaining":0`)
	do("lookup", "api", key, "", `"capacity":3`)
	do("reset", "quota", key, "", `"found":true`)
	do("credit", "quota", key, `,"amount":2,"id":"pay"`, `"amount":2`)
	standings, _ := a.lim.Lookup(t.Context(), "quota", secret, "")
	if end := time.Unix(standings[0].ResetUnix, 0); time.Until(end) > 25*24*time.Hour || time.Until(end) < 15*24*time.Hour {
		t.Errorf("the credit began a period that ends at %v, away from the account's anchor", end)
	}
	passes("quota", secret, 6)
	do("override", "quota", key, `,"limits":["9/month"]`, `"key":"`+short)
	passes("quota", secret, 5)
	if o := decode[overridePage](t, b.do("overrides", "")).Overrides; o[0].Name != key.Name {
		t.Errorf("want the account's name in %+v", o)
	}
	do("block", "login", key, "", `"key":"`+short)
	passes("login", secret, 0)
	do("block", "ip", address, "", `"key":"127.0.0.9"`)
	passes("ip", "127.0.0.9", 0)
	do("block", "ip", key, "", "type the key whole")
	do("block", "api", header, "", "type the key whole")

	other := decode[refusedKey](t, b.do("lookup", `{"rule":"api","key":"another-secret-key"}`))
	do("lookup", "quota", other, "", `"plan_unknown":true`)
	do("credit", "quota", other, `,"amount":2`, "give the key whole")
	other.Handle = other.Handle[:40] + strings.ToUpper(other.Handle[40:])
	do("block", "api", other, "", "damaged")
}

func TestLoadIsAddedUp(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t, redistest.Start(t).Client(), 2, overload.Rule("load"))
	for _, s := range slices.Concat(fleet, fleet[:1]) {
		ticket, err := s.policies["load"].Acquire(t.Context(), core.Call{})
		if err != nil {
			t.Fatal(err)
		}
		defer ticket.Done()
	}
	await(t, "three are in flight", func() bool { return strings.Contains(fleet[1].do("status", ""), `"in_flight":3`) })
}

func TestAChangeInAnOutageSaysWhatBecameOfIt(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := newFleet(t, server.Client(), 1)[0]
	block := func(want string) {
		t.Helper()
		w := s.call("block", `{"rule":"api","key":"a"}`)
		got := decode[struct{ Error, Outcome string }](t, w.Body.String())
		if w.Code != http.StatusServiceUnavailable || got.Outcome != want || strings.Contains(got.Error, "dial") {
			t.Errorf("got %d %s, want the outcome %q", w.Code, w.Body, want)
		}
	}
	server.Freeze()
	block("not done")
	if fleet := s.status().Fleet; fleet.Shared || fleet.Reporting != 1 {
		t.Errorf("the status claims to cover %+v", fleet)
	}
	server.Thaw()
	await(t, "Redis is back", func() bool { return s.status().Fleet.Shared })
	if n := server.Client().HLen(t.Context(), "shop:weir1:{04s}:records").Val(); n > 0 {
		t.Error("what was not done was done later")
	}

	// This server reads, and refuses to write.
	if err := server.Client().ConfigSet(t.Context(), "min-replicas-to-write", "1").Err(); err != nil {
		t.Fatal(err)
	}
	block("unknown")
	server.Kill()
	block("not done")
}
