package dashboard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
)

func TestHistoryIsKeptWhileNobodyLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		time.Sleep(time.Second)
		for _, n := range []int{1, 3, 0} {
			s.send("ip", "203.0.113.7", n)
			time.Sleep(2 * time.Second)
		}
		s.send("ip", "203.0.113.7", 5)
		h := s.rule("ip").History
		if !slices.Equal(h["allowed"], []int{1, 1, 0, 0}) || !slices.Equal(h["refused"], []int{0, 2, 0, 5}) {
			t.Errorf("history: %v", h)
		}
		time.Sleep(6 * time.Minute)
		if got := s.rule("ip").History["refused"]; !slices.Equal(got, make([]int, 151)) {
			t.Errorf("six minutes later, want five quiet minutes and the running step; got %v", got)
		}
	})
}

func TestLookup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.send("api", secret, 1)
		s.send("login", secret, 2)
		s.send("all", "", 1)
		s.do("override", `{"rule":"ip","key":"2001:db8::1","limits":["unlimited"],"for":"1h"}`)
		time.Sleep(time.Minute)
		for body, want := range map[string]string{
			`{"rule":"api","key":"SECRET"}`:              `"limit":"1/h","capacity":1,"remaining":0,"retry_after_seconds":3540,"reset_after_seconds":3540,"banned":false`,
			`{"rule":"api","key":"SECRET","plan":"pro"}`: `"limit":"5/h","capacity":5,"remaining":4,"retry_after_seconds":0`,
			`{"rule":"login","key":"SECRET"}`:            `"banned":true`,
			`{"rule":"all"}`:                             `"capacity":3,"remaining":2`,
			`{"rule":"ip","key":"2001:db8::ffff"}`:       `"key":"2001:db8::/56","limits":["unlimited"],"blocks":false,"expires":"2000-01-01T01:00:00Z","seconds_left":3540`,
		} {
			for range 2 { // a lookup charges nothing
				if got := s.do("lookup", strings.ReplaceAll(body, "SECRET", secret)); !strings.Contains(got, want) {
					t.Errorf("%s:\n got %s\nwant %s", body, got, want)
				}
			}
		}
	})
}

func TestAnyKeyCanBeResetByItsHandle(t *testing.T) {
	keys := []string{"", "a", "\x01", "a\x01\x00", "\xff\xfe", "<b>", short, strings.Repeat("k", 31), strings.Repeat("k", 32), strings.Repeat("k", 1<<20)}
	for _, key := range keys {
		s := newSite(t)
		s.send("api", key, 2)
		s.do("reset", fmt.Sprintf(`{"rule":"api","handle":%q}`, s.rule("api").MostRefused[0].Handle))
		if s.send("api", key, 2) != 1 {
			t.Errorf("key %.40q was not reset", key)
		}
	}
}

func TestThousandsOfOverridesComeInPages(t *testing.T) {
	s := newSite(t)
	before := len(s.do("status", ""))
	for i := range 3000 {
		if err := s.lim.Override(t.Context(), core.Override{Rule: "api", Key: fmt.Sprint("customer-", i), Limits: []core.Limit{core.PerHour(9)}}); err != nil {
			t.Fatal(err)
		}
	}
	s.do("block", `{"rule":"api","plan":"pro","confirm":true}`)
	s.do("block", `{"rule":"ip","all_keys":true,"confirm":true}`)

	if grew := len(s.do("status", "")) - before; grew > 1000 {
		t.Errorf("the status grew by %d bytes", grew)
	}
	if r := s.rule("api"); r.Overrides != 3001 || len(r.WideOverrides) != 1 || r.WideOverrides[0].Plan != "pro" {
		t.Errorf("%d overrides, of which wide: %v", r.Overrides, r.WideOverrides)
	}
	first := decode[overridePage](t, s.do("overrides", ""))
	if first.Total != 3002 || len(first.Overrides) != 100 || !first.Overrides[0].AllKeys || first.Overrides[1].Plan != "pro" {
		t.Errorf("want 100 of 3002, the widest first; got %d of %d: %v", len(first.Overrides), first.Total, first.Overrides[:2])
	}
	seen := map[string]bool{}
	for offset := 0; offset <= 4000; offset += 1000 {
		for _, o := range decode[overridePage](t, s.do(fmt.Sprint("overrides?rule=api&count=1000&offset=", offset), "")).Overrides {
			seen[o.ID] = true
		}
	}
	if len(seen) != 3001 {
		t.Errorf("the pages hold %d overrides, want 3001", len(seen))
	}
}
