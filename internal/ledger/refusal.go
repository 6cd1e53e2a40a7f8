package ledger

import (
	"time"

	"github.com/weir/weir/store"
)

// refusalLife is how long the ledger repeats a refusal before it asks again.
const refusalLife = time.Second

// A refusal answers for the store about a key that it has just refused, so that a
// flood barely reaches it. It holds for its own limit, at its cost or a higher
// one, and for a caller that would not queue for longer.
type refusal struct {
	limit   store.Limit
	cost    int
	maxWait time.Duration

	verdict                  store.Verdict
	remaining                int
	retryAt, resetAt, banEnd float64
	until                    float64
}

// lasting reports whether only time can end a refusal. A slot or an estimate may
// come back at any moment, and a turn depends on the caller's deadline.
func lasting(ch *store.Charge, ln *Line) bool {
	switch ch.Verdict {
	case store.Banned:
		return true
	case store.Exceeded, store.QueueFull, store.QuotaUsedUp:
		return !ch.DryRun && !ch.Provisional && !ln.Settles && isLeaky(ch) == (ch.Verdict == store.QueueFull)
	default:
		return false
	}
}

func (e *entry) remember(ch *store.Charge, sent, now float64) {
	life := min(refusalLife, ch.RetryAfter)
	if ch.BanLeft > 0 {
		life = min(life, ch.BanLeft)
	}
	e.extended().refusal = &refusal{
		ch.Limit, max(ch.Cost, 1), ch.MaxWait, ch.Verdict, ch.Remaining,
		now + span(ch.RetryAfter), now + span(ch.ResetAfter), now + span(ch.BanLeft), sent + span(life),
	}
}

// forgetRefusal follows a refund, which may have made room.
func (e *entry) forgetRefusal() {
	if e.annex != nil {
		e.annex.refusal = nil
	}
}

// repeatRefusal answers ch, if the store has just refused the like.
func (e *entry) repeatRefusal(ch *store.Charge, now float64) bool {
	if e == nil || e.annex == nil || e.annex.refusal == nil || ch.DryRun || !ch.Limit.Admits(ch.Cost) {
		return false
	}
	if e.period() != nil && float64(ch.Cost) > e.capacity(now) {
		return false
	}
	r := e.annex.refusal
	banned := r.banEnd > now
	if r.until <= now || r.limit != ch.Limit || r.cost > max(ch.Cost, 1) || banned && ch.Ban == 0 || !banned && ch.MaxWait > r.maxWait {
		return false
	}
	ch.Result = store.Result{
		Verdict: r.verdict, Remaining: r.remaining,
		RetryAfter: duration(r.retryAt - now), ResetAfter: duration(r.resetAt - now), BanLeft: duration(r.banEnd - now),
	}
	e.describePeriod(ch, now)
	return true
}

// keepRefusals reports whether the refusals that were repeated can stand, and
// takes them back if not. The store must be asked where it might find an excess
// that starts a ban, or a cost can never fit.
func (r *Request) keepRefusals() bool {
	mustAsk := false
	for i := range r.Charges {
		ch := &r.Charges[i]
		mustAsk = mustAsk || !ch.Limit.Admits(ch.Cost) && !ch.DryRun || ch.StartsBan && ch.Verdict != store.Banned && !isQuota(ch.Limit)
	}
	if mustAsk {
		r.unanswer(repeated)
	}
	return !mustAsk
}

// knownBan refuses a charge whose key is known to be banned.
func (s *shared) knownBan(ch *store.Charge, now float64) bool {
	left := s.banLeft(ch, now)
	if left > 0 {
		ch.Result = store.Result{Verdict: store.Banned, RetryAfter: left, ResetAfter: left, BanLeft: left}
	}
	return left > 0
}

func (s *shared) banLeft(ch *store.Charge, now float64) time.Duration {
	if ch.Ban == 0 {
		return 0
	}
	if e := s.book.find(banOf(ch)); e != nil {
		return duration(e.idleAt() - now)
	}
	return 0
}
