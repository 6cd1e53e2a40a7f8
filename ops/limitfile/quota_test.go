package limitfile_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
)

func TestANewQuotaKeepsThePeriodAndWhatWasUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which starts on 1 January
		s := newService(t)
		s.must(s.load(api("limits: [3/month, 10 daily]", "plans: {pro: [50 Weekly]}")))
		s.expect(withAPI("[3 monthly 10 daily] map[pro:[50 weekly]]"), 0)
		_, err := s.api.AllowN(t.Context(), "ann", 3)
		s.must(err)

		const day = 24 * time.Hour
		time.Sleep(10 * day)
		s.must(s.load(api("limits: 5 monthly")))
		d, err := s.api.AllowN(t.Context(), "ann", 3)
		s.must(err)
		if d.Reason != core.QuotaUsedUp || d.Remaining != 2 || d.RetryAfter != 21*day {
			t.Errorf("got %+v", d)
		}
	})
}
