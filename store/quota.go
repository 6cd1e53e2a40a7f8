package store

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/calendar"
)

// MaxCredit is the most credit that a period holds, and MaxUsed the most usage.
const (
	MaxCredit = maxCount
	MaxUsed   = 10 * maxCount
)

// Daily admits n in each day, from the time of day of the charge's Anchor. Its
// Window is a nominal 24 hours.
//
// Daily, Weekly and Monthly are quotas. A quota's counter lasts for one period, and
// keeps the end that it began with. Settled cost beyond the limit stays in that
// period as overage, and is no debt. A quota starts no ban.
func Daily(n int) Limit { return Limit{AlgCalendar, n, calendar.Day, n} }

// Weekly admits n in each week, from the Anchor's weekday and time of day. Its
// Window is a nominal 7 days.
func Weekly(n int) Limit { return Limit{AlgCalendar, n, calendar.Week, n} }

// Monthly admits n in each month, from the Anchor's day and time of day, or from
// the last day of a month that is too short. Its Window is a nominal 30 days.
func Monthly(n int) Limit { return Limit{AlgCalendar, n, calendar.Month, n} }

// Period returns the period of a quota that holds now, or zero Times for another
// limit. The zero anchor stands for midnight on a Monday and a 1st.
//
// A period begins when the clock of the anchor's Location first reaches its time of
// day: at the first of two such readings, or as the clock jumps past it.
func (l Limit) Period(anchor, now time.Time) (start, end time.Time) {
	if l.algorithm != AlgCalendar {
		return start, end
	}
	p := calendar.Around(l.window, anchor, now.UnixMicro())
	return time.UnixMicro(p[1]).In(anchor.Location()), time.UnixMicro(p.End()).In(anchor.Location())
}

// Granted returns an answered charge's limit, raised by its Credit.
func (c *Charge) Granted() Limit {
	l := c.Limit
	if c.Credit > 0 {
		l.count = int(min(int64(l.count)+int64(c.Credit), maxCount))
		l.capacity = l.count
	}
	return l
}

// CheckQuotas returns an error unless the charges of a [Credit] or an [Alert] are as it takes them.
func CheckQuotas(op Op, charges []Charge) error {
	isQuota := func(i int) bool {
		return i < len(charges) && charges[i].Limit.algorithm == AlgCalendar && charges[i].Limit.count > 0
	}
	for i := range charges {
		if ch := &charges[i]; !isQuota(i) && (op != Credit || ch.Limit != Unlimited() || !isQuota(i+1)) {
			return fmt.Errorf("rule %q: a credit or an alert needs a quota above 0, got %v", ch.Rule, ch.Limit)
		}
	}
	return nil
}
