package ledger

import (
	"math"
	"sort"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

const (
	// maxShareWait is the longest RetryAfter for a key that has allowance in the
	// store, and has only used up this instance's share: the store may soon be back.
	maxShareWait = 10e6

	// sameOutage is how soon after a payment another outage counts as the same
	// one, and so gives no new share.
	sameOutage = 5e6

	// nearly makes up for rounding, in a bucket's tokens and in the pace.
	nearly = 1e-6
)

// A share is this instance's part of one counter, while it decides alone.
//
// It starts as a k-th of what was left. A shared counter then adds a k-th of what
// comes back. A client may talk to this instance only, so its counter adds the
// limit's whole pace. Neither ever gives more than a lone instance would.
type share struct {
	*entry
	instances float64
	since     float64 // when the outage began
}

// begin notes what was left, unless this outage has already drawn on it.
func (s share) begin() {
	if !s.owes() && s.synced < s.since-sameOutage {
		s.served = 0
	}
	if s.served == 0 {
		s.left = s.lone(s.since)
	}
}

// lone returns what would be left at t if this were the only instance.
func (s share) lone(t float64) float64 {
	return math.Floor(s.capacity(t) - s.used(t) + nearly)
}

// weight is how much a bucket is taken to lose for each token served here.
func (s share) weight() float64 {
	if s.terms.Value().shared {
		return s.instances
	}
	return 1
}

// room returns how much may be served at t. A share is at least what one request
// asks, or a limit that is small beside the fleet would admit nobody.
func (s share) room(t, ask float64) float64 {
	part := func(left float64) float64 { return max(math.Ceil(left/s.instances), ask) }
	paced := math.Floor(part(s.left) + s.pace()*(t-s.since) + nearly)
	lone, shared := s.lone(t), s.terms.Value().shared
	if s.kind() == bucket {
		switch m := s.markFrom(0); {
		case !shared:
			return min(lone, paced-s.served)
		case m == nil || m.until <= t || s.served == 0:
			return min(lone, part(lone))
		}
		return math.Ceil(lone / s.instances)
	}
	own, _ := s.own(t)
	served := min(s.served, own) // those are the latest marks, and so the last to come back
	allowance := part(lone + served)
	if shared {
		allowance = max(allowance, s.reused(lone+served, t))
	} else {
		allowance = max(allowance, paced)
	}
	return min(lone, allowance-served)
}

// reused returns a shared window's allowance while the others' cost is not yet known
// to have come back. This instance's own marks stand in for it: the part of them that
// is back, of a k-th of all that was used. That is never more than those marks, which
// no other instance counts on.
func (s share) reused(left, t float64) float64 {
	used, back := s.capacity(t)-s.left, left-s.left
	if s.until <= t || back <= 0 || used <= s.others {
		return 0
	}
	return math.Ceil(s.left/s.instances + back*min(used/s.instances/(used-s.others), 1) - nearly)
}

// delay returns how long a leaky bucket holds a request that comes at t.
func (s share) delay(t float64) float64 { return max(s.idleAt()-t, 0) }

// judge fills in ch's Result, and takes nothing. It reports whether the key is
// sure to have exceeded its limit, and not just this instance's share of it.
func (s share) judge(ch *store.Charge, now float64) (excess bool) {
	ask, maxWait := float64(max(ch.Cost, 1)), never
	if isLeaky(ch) {
		ask, maxWait = 1, span(ch.MaxWait)
	}
	room := s.room(now, ask)
	ch.Result = store.Result{Remaining: int(max(room, 0)), ResetAfter: duration(s.idleAt() - now)}
	s.describePeriod(ch, now)
	switch {
	case !ch.Limit.Admits(ch.Cost), s.period() != nil && ask > s.capacity(now):
		ch.Verdict = store.Never
		return false
	case room >= ask && s.delay(now) <= maxWait:
		if isLeaky(ch) {
			ch.Delay = duration(s.delay(now))
		}
		return false
	case room < ask && isLeaky(ch):
		ch.Verdict = store.QueueFull
	default:
		ch.Verdict = store.Exceeded
	}

	horizon := max(s.idleAt()-now, 0) + math.Ceil((s.served+ask)/s.pace())
	wait := float64(sort.Search(int(min(horizon, micros.Max)), func(after int) bool {
		t := now + float64(after)
		return s.room(t, ask) >= ask && s.delay(t) <= maxWait
	}))
	lone := s.lone(now)
	if s.kind() == bucket {
		lone += (s.weight() - 1) * s.served // what the others have served is only a guess
	}
	if lone >= ask && s.delay(now) <= maxWait {
		wait = min(wait, maxShareWait)
	}
	unsettled := room < ask && room+s.pending() >= ask
	if p := s.period(); p != nil && lone < ask {
		ch.Verdict, wait = store.QuotaUsedUp, s.until-now
		unsettled = unsettled || lone+s.pending()+p.open >= ask
	}
	if unsettled {
		ch.Verdict, wait = store.Unsettled, min(wait, span(store.BusyHint))
	}
	ch.RetryAfter = duration(max(wait, 1))
	ch.ResetAfter = max(ch.ResetAfter, ch.RetryAfter)

	// What other instances used may have left the window, or be an estimate.
	if s.until > now && (s.kind() == sliding || ch.Provisional) {
		lone += s.others
	}
	return lone+s.pending() < ask && s.period() == nil
}

// serve charges cost here, and owes it to the store. It returns when that cost
// comes back, which is the receipt for it.
func (s share) serve(cost, now float64) (until float64) {
	s.served += cost
	switch m := s.markFrom(0); {
	case s.kind() == bucket:
		until = max(s.idleAt(), now) + cost*s.weight()/s.pace()
		if m == nil {
			s.setMarks([]mark{{until: until, count: cost}})
			return until
		}
		if m.until <= now {
			m.count = min(m.count, m.paid) // what has refilled is no longer owed
		}
		m.until, m.count = until, m.count+cost
		return until
	case s.kind() == fixed && s.idleAt() > now:
		until = s.idleAt()
	default:
		until = now + s.window()
	}
	return s.addMark(mark{until: until, count: cost})
}

// giveBack takes a refund off what serve charged, by the rules of [store.Settle].
func (s share) giveBack(ch *store.Charge, now float64) {
	amount, until := float64(ch.Cost-ch.Final), float64(ch.Receipt)
	m := s.markFrom(until)
	if m == nil || until < now || isLeaky(ch) && m.until > until+1 {
		return
	}
	amount = min(amount, m.count)
	if s.kind() == bucket {
		tokenTime := s.weight() / s.pace()
		if !isLeaky(ch) {
			refilled := (now - (until - span(ch.ResetAfter))) / tokenTime
			amount = min(amount, max(math.Ceil(float64(ch.Cost)-refilled-nearly), 0))
		}
		m.until -= amount * tokenTime
	}
	m.count, s.served = m.count-amount, max(s.served-amount, 0)
	s.dropEmptyMarks()
}
