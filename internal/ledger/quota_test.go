package ledger_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/store"
)

// noon is twelve hours after a bubble's start.
var noon = time.Date(1990, 7, 1, 12, 0, 0, 0, time.UTC)

func (n *node) credit(amount int, id string) error {
	ch := n.rule
	ch.Rule, ch.Key = "r", "k"
	return n.Credit(n.t.Context(), &ch, amount, id)
}

func TestAnOutageIsPaidIntoItsOwnPeriod(t *testing.T) {
	eachFault(t, func(t *testing.T, how fault) {
		withFleet(t, 2, store.Charge{Limit: store.Daily(10), Anchor: noon}, func(t *testing.T, f fleet) {
			equal(t, "credit", f[0].credit(10, ""), nil)
			f.passes("k", 2)
			time.Sleep(12*time.Hour - time.Minute)
			f.fail(how, 2*time.Minute)
			equal(t, "a share of what was left, with credit", f[1].passes("k", 20), 8)
			equal(t, "a share used up", f[1].answer("k").Verdict, store.Exceeded)
			equal(t, "of a new key", f[1].passes("new", 20), 5)
			time.Sleep(time.Minute)
			equal(t, "a share of the next period", f[1].passes("k", 3), 3)
			equal(t, "credit in it", f[1].answer("k").Credit, 0)
			time.Sleep(2 * time.Minute)
			equal(t, "counted", f.used("k"), 4)
			equal(t, "counted of the new key", f.used("new"), 0)
			equal(t, "the end", f[0].answer("k").PeriodEnd, time.Date(2000, 1, 2, 12, 0, 0, 0, time.UTC).UnixMicro())
		})
	})
}

func TestAPaymentThatIsHeldUpPastThePeriodsEndIsDropped(t *testing.T) {
	withFleet(t, 1, store.Charge{Limit: store.Daily(10), Anchor: noon}, func(t *testing.T, f fleet) {
		var latency atomic.Int64
		f[0].link.latency = func() time.Duration { return max(time.Duration(latency.Load()), time.Millisecond) }
		time.Sleep(12*time.Hour - time.Second)
		f.fail(refusing, 10*time.Millisecond)
		equal(t, "admitted", f.passes("k", 20), 10)
		equal(t, "refused", f[0].answer("k").Verdict, store.QuotaUsedUp)
		latency.Store(int64(2 * time.Second))
		time.Sleep(time.Minute)
		equal(t, "counted", f.used("k"), 0)
	})
}

func TestACreditIsSafeToRepeatAfterAnError(t *testing.T) {
	eachFault(t, func(t *testing.T, how fault) {
		for _, id := range []string{"", "pay_1"} {
			withFleet(t, 1, store.Charge{Limit: store.Monthly(10)}, func(t *testing.T, f fleet) {
				f.fail(how, time.Second)
				for f[0].credit(5, id) != nil {
					time.Sleep(100 * time.Millisecond)
				}
				time.Sleep(3 * time.Second)
				equal(t, "credit with the id "+id, f[0].answer("k").Credit, 5)
			})
		}
	})
}

func TestAnAlertWhoseAnswerIsLateComesOnce(t *testing.T) {
	eachFault(t, func(t *testing.T, how fault) {
		withFleet(t, 3, store.Charge{Limit: store.Monthly(12)}, func(t *testing.T, f fleet) {
			var alerts atomic.Int64
			for _, n := range f {
				n.OnQuota(50, func(store.Charge) { alerts.Add(1) })
			}
			f[0].passes("k", 5)
			time.AfterFunc(time.Millisecond, func() { f.fail(how, time.Second) }) // while the next request is under way
			f[0].passes("k", 1)
			time.Sleep(3 * time.Second)
			equal(t, "alerts", alerts.Load(), 1)

			// No instance serves half, and their payments add up to it.
			f.fail(how, 3*time.Second)
			equal(t, "admitted", f.passes("other", 2), 6)
			time.Sleep(6 * time.Second)
			equal(t, "alerts", alerts.Load(), 2)
			f.passes("k", 1)
			time.Sleep(time.Second)
			equal(t, "alerts in the end", alerts.Load(), 2)
		})
	})
}
