package dashboard_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func TestCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.policies["quota"] = s.lim.Policy(core.By("quota", keyfunc.Given(), core.Monthly(2)))
		s.do("override", `{"rule":"quota","key":"`+secret+`","limits":["4/month"]}`)
		for range 2 {
			s.do("credit", `{"rule":"quota","key":"`+secret+`","amount":3,"id":"pay_1"}`)
		}
		for body, want := range map[string]string{
			`{"rule":"quota","key":"a"}`:              `give \"amount\"`,
			`{"rule":"quota","key":"a","amount":-1}`:  "got -1",
			`{"rule":"quota","key":"a","amount":1.5}`: "a whole number",
			`{"rule":"quota","amount":1}`:             "counts by key",
			`{"rule":"api","key":"a","amount":1}`:     "needs a calendar limit",
		} {
			if w := s.call("credit", body); w.Code != 400 || !strings.Contains(w.Body.String(), want) {
				t.Errorf("%s: %d %s, want %s", body, w.Code, w.Body, want)
			}
		}
		if got := s.send("quota", secret, 10); got != 7 {
			t.Errorf("%d passed, want 7", got)
		}
		if log := s.log.String(); !strings.Contains(log, "action=credit rule=quota key="+short+" amount=3") || strings.Contains(log, "pay_1") {
			t.Errorf("want the amount and not the id in the log:\n%s", log)
		}
	})
}
