package storetest

import (
	"fmt"
	"time"

	"github.com/weir/weir/store"
)

// An answer is a charge with its Result, and the things that a check can
// expect of it.
type answer struct {
	scene *scene
	store.Charge
}

var verdictNames = map[store.Verdict]string{
	store.Fits: "Fits", store.Exceeded: "Exceeded", store.Never: "Never",
	store.Banned: "Banned", store.QueueFull: "QueueFull", store.Busy: "Busy", store.Unsettled: "Unsettled",
	store.QuotaUsedUp: "QuotaUsedUp",
}

func (a answer) expect(holds bool, format string, args ...any) answer {
	if !holds {
		a.scene.failf("cost %d on %v: want %s, got %s %+v",
			a.Cost, a.Limit, fmt.Sprintf(format, args...), verdictNames[a.Verdict], a.Result)
	}
	return a
}

func (a answer) is(verdict store.Verdict, taken bool) answer {
	a.expect(a.Verdict == verdict && a.Taken == taken, "%s with Taken %t", verdictNames[verdict], taken)
	waits := verdict != store.Fits && verdict != store.Never
	a.expect(a.RetryAfter >= 0 && (a.RetryAfter > 0) == waits, "a RetryAfter exactly if waiting helps")
	if verdict != store.Never {
		a.expect((a.BanLeft > 0) == (verdict == store.Banned), "a BanLeft exactly if banned")
	}
	return a
}

// passes expects a charge that was taken.
func (a answer) passes() answer { return a.is(store.Fits, true) }

// fits expects a charge that had room, and was not taken.
func (a answer) fits() answer { return a.is(store.Fits, false) }

func (a answer) refused(verdict store.Verdict) answer { return a.is(verdict, false) }

func (a answer) exceeded() answer { return a.refused(store.Exceeded) }

func (a answer) unsettled() answer { return a.refused(store.Unsettled) }

func (a answer) banned(left ticks) answer {
	return a.refused(store.Banned).leaves(0).near("BanLeft", a.BanLeft, left)
}

func (a answer) leaves(n int) answer { return a.expect(a.Remaining == n, "Remaining %d", n) }

func (a answer) retryIn(n ticks) answer { return a.near("RetryAfter", a.RetryAfter, n) }

func (a answer) wholeIn(n ticks) { a.near("ResetAfter", a.ResetAfter, n) }

func (a answer) delayed(n ticks) answer { return a.near("Delay", a.Delay, n) }

func (a answer) near(field string, got time.Duration, n ticks) answer {
	want := a.scene.span(n)
	return a.expect((got-want).Abs() <= a.scene.slack, "%s %v", field, want)
}

// settle corrects the charge to its final cost.
func (a answer) settle(final int) {
	a.Final = final
	after := a.scene.apply(store.Settle, a.Charge)[0]
	after.Used, after.ResetAfter = a.Used, a.ResetAfter // which a Recoverable store brings up to date
	after.Open, after.Credit, after.Alerted, after.PeriodEnd = a.Open, a.Credit, a.Alerted, a.PeriodEnd
	after.expect(after.Result == a.Result, "Settle to leave the Result as %+v", a.Result)
}
