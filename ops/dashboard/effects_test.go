package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func TestAWideOverrideSaysWhatGetsLowerOrStartsAfresh(t *testing.T) {
	for _, tt := range []struct{ before, body, want string }{
		{"", `"all_keys":true,"limits":["9/h"]`, ""},
		{"", `"all_keys":true,"limits":["unlimited"]`, ""},
		{"", `"all_keys":true,"limits":["3/h"]`, "Plan pro gets lower: from 5/h to 3/h."},
		{"", `"all_keys":true,"limits":["9/h","2 concurrent"]`, "A key without a plan gets lower: from 1/h to 9/h and 2 concurrent. Plan pro gets lower: from 5/h to 9/h and 2 concurrent."},
		{"", `"plan":"pro","limits":["5/min"]`, "Plan pro starts afresh: 5/min does not count what was used of 5/h."},
		{"", `"plan":"pro","limits":["100/month"]`, "Plan pro gets lower: from 5/h to 100 monthly. Plan pro starts afresh: 100 monthly does not count what was used of 5/h."},
		{`"plan":"pro","limits":["7/h"]`, `"all_keys":true,"limits":["3/h"]`, ""},
		{`"all_keys":true,"limits":["9/h"]`, `"plan":"pro","limits":["7/h"]`, "Plan pro gets lower: from 9/h to 7/h."},
	} {
		s := newSite(t)
		if tt.before != "" {
			s.do("override", `{"rule":"api","confirm":true,`+tt.before+`}`)
		}
		overrides := s.do("overrides", "")
		preview := decode[struct{ Warnings []string }](t, s.do("override", `{"rule":"api","preview":true,"confirm":true,`+tt.body+`}`))
		asked := s.call("override", `{"rule":"api",`+tt.body+`}`)
		if got := strings.Join(preview.Warnings, " "); got != tt.want || asked.Code != http.StatusConflict || !strings.Contains(asked.Body.String(), tt.want) {
			t.Errorf("%s:\n got %s\nwant %s\nunconfirmed: %s", tt.body, got, tt.want, asked.Body)
		}
		if s.do("overrides", "") != overrides {
			t.Errorf("%s: a preview changed something", tt.body)
		}
	}
}

func TestClearLeavesWhatItsCallerHasNotSeen(t *testing.T) {
	s := newSite(t)
	first := func() override { return decode[overridePage](t, s.do("overrides", "")).Overrides[0] }
	unset := func(o override, status int, want string) {
		t.Helper()
		if w := s.call("clear", fmt.Sprintf(`{"id":%q,"revision":%q}`, o.ID, o.Revision)); w.Code != status || !strings.Contains(w.Body.String(), want) {
			t.Errorf("got %d %s, want %d %s", w.Code, w.Body, status, want)
		}
	}
	s.do("override", `{"rule":"api","key":"a","limits":["500/min"]}`)
	raised := first()
	s.do("block", `{"rule":"api","key":"a","for":"5min"}`)
	block := first()
	unset(raised, 409, "has changed since you saw it, and is now a block")
	unset(block, 200, `"limits":["500/min"]`)
	unset(block, 409, "is now 500/min")
	unset(raised, 200, `"found":true`)
}

func TestLookupSaysWhatItCannotKnow(t *testing.T) {
	s := newSite(t)
	s.do("override", `{"rule":"api","key":"raised","limits":["9/h"]}`)
	for body, unknown := range map[string]bool{
		`"api","key":"a"`: true, `"api","key":"a","plan":"pro"`: false, `"api","key":"raised"`: false, `"login","key":"a"`: false,
	} {
		if got := s.do("lookup", `{"rule":`+body+`}`); strings.Contains(got, `"plan_unknown":true`) != unknown {
			t.Errorf("%s: %s", body, got)
		}
	}
	if got := s.do("lookup", `{"rule":"ip","key":"127.0.0.256"}`); !strings.Contains(got, "is not an address; write the key like") {
		t.Errorf("want a warning: %s", got)
	}
}

func TestAHandleIsSpelledForTheRuleThatItIsUsedOn(t *testing.T) {
	for key, rule := range map[string]string{"127.0.0.9": "ip", secret: "login"} {
		s := newSite(t)
		s.declare(core.By("search", keyfunc.First(keyfunc.Header("X-Key"), keyfunc.IP()), core.PerHour(1)))
		s.send("search", key, 2)
		s.do("block", fmt.Sprintf(`{"rule":%q,"handle":%q}`, rule, s.rule("search").MostRefused[0].Handle))
		if s.send(rule, key, 1) != 0 {
			t.Errorf("the key is not blocked on %s", rule)
		}
	}
}
