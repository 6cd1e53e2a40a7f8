package waiters

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// A Waiter is one caller, from its arrival until it leaves. One goroutine uses it.
//
// It stands in one line at a time. If it stood in the line of every counter that
// it needs, a client who has used up their own limit would hold up everybody else
// at a global one.
type Waiter struct {
	owner   *Lines
	arrival uint64
	seen    uint64 // Lines.releases before it last asked the store
	askedAt time.Time
	called  chan struct{}

	counters []Counter // one for each charge of its request
	asked    bool      // since its request was gathered
	rivalled bool      // it then met another instance's claim

	line           *line // where it is parked, or was called from
	parked         bool
	previous, next *Waiter
	cost           int
	ahead          int  // the cost before it when it joined the line, if that is known
	behind         bool // whether anybody was
	askAt          time.Time
}

// Arrive makes w a new waiter, who must Leave.
func (ls *Lines) Arrive(w *Waiter) {
	ls.present.Add(1)
	*w = Waiter{owner: ls, arrival: ls.arrivals.Add(1), seen: ls.releases.Load(), counters: w.counters}
}

// Yield takes a request that has just been gathered. It parks w behind those who came
// earlier for one of its counters, and reports whether there are any. If not, w must
// call Take.
func (w *Waiter) Yield(r *ledger.Request) bool {
	w.counters, w.asked = w.counters[:0], false
	canPass := true // or else it is not worth standing in line
	for i := range r.Charges {
		ch := &r.Charges[i]
		w.counters, canPass = append(w.counters, Counter{ch.Rule, ch.Key}), canPass && (ch.DryRun || ch.Limit.Admits(ch.Cost))
	}
	ls := w.owner
	if ls.open.Load() == 0 || !canPass {
		return false
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	var longest *line
	var cost int
	for i, c := range w.counters {
		l := ls.lines[c]
		if l != nil && l != w.line && !r.Charges[i].DryRun && l.hasEarlier(w) && (longest == nil || l.cost > longest.cost) {
			longest, cost = l, r.Charges[i].Cost
		}
	}
	if longest != nil {
		w.askAt = time.Time{}
		w.park(longest, cost)
		longest.advance()
	}
	return longest != nil
}

// Refused parks w in the line of the charge that refused it. It reports false, and
// does not, if w cannot pass before ctx's deadline.
func (w *Waiter) Refused(ctx context.Context, r *ledger.Request, by int) bool {
	ch := &r.Charges[by]
	why := refusal{
		retryAfter: ch.RetryAfter, busy: isGuess(ch),
		mayClaim: !w.rivalled && ch.BanLeft == 0 && !r.Lines[by].Instance && !w.owner.Ledger.Alone(),
	}
	turnIsLate := func(ch store.Charge) bool { return ch.MaxWait > 0 && ch.Verdict == store.Exceeded && !ch.DryRun }
	if deadline, ok := ctx.Deadline(); ok && !why.busy && (ch.RetryAfter >= time.Until(deadline) || slices.ContainsFunc(r.Charges, turnIsLate)) {
		return false
	}
	c := w.counters[by]
	if claim := w.parkRefused(c, ch.Cost, why); claim > 0 {
		w.owner.Ledger.Ban(ctx, ClaimPrefix+c.Rule, c.Key, claim)
	}
	return true
}

// isGuess reports whether a refusal can end at any moment, whatever its RetryAfter.
func isGuess(ch *store.Charge) bool { return ch.Verdict == store.Busy || ch.Verdict == store.Unsettled }

// parkRefused returns how long w must claim the counter for, if it must.
func (w *Waiter) parkRefused(c Counter, cost int, why refusal) (claim time.Duration) {
	w.owner.mu.Lock()
	defer w.owner.mu.Unlock()
	l, now := w.owner.lineFor(c), time.Now()
	w.park(l, cost)
	pause := why.pause(0)
	if l.parked.front == w {
		pause, claim = l.claim.frontRefused(w, why, now)
	}
	w.askAt = now.Add(pause)
	l.advance()
	return claim
}

func (w *Waiter) park(l *line, cost int) {
	if w.ahead, w.behind = 0, false; w.called == nil || w.arrival > l.latest {
		w.ahead, w.behind = l.cost, l.parked.front != nil
	}
	if w.called == nil {
		w.called = make(chan struct{}, 1)
	}
	if from := w.line; from != nil {
		from.asking, from.room = from.asking-1, room{}
		if from != l {
			from.advance()
		}
	}
	w.line, w.cost = l, cost
	l.cost, l.latest = l.cost+cost, max(l.latest, w.arrival)
	l.parked.add(w)
}

// Await returns when a parked waiter is to ask the store again, or ctx ends.
func (w *Waiter) Await(ctx context.Context) error {
	select {
	case <-w.called:
		w.seen, w.askedAt = w.owner.releases.Load(), time.Now()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// passed takes w out of its line, if it has one, and says what it has left for those behind.
func (w *Waiter) passed(charges []store.Charge) {
	if w.line == nil {
		return
	}
	left := anyRoom
	for i := range charges {
		switch ch := &charges[i]; {
		case ch.DryRun || limitset.IsUnlimited(ch.Limit):
		case limitset.IsLeaky(ch.Limit): // which gives out turns in the order that it is asked
			left.requests = 0
		case ch.Rule == w.line.counter.Rule && limitset.IsRate(ch.Limit):
			left.cost = min(left.cost, ch.Remaining)
		default:
			left.requests = min(left.requests, limitset.RequestsLeft(ch))
		}
	}
	w.stepOut(left)
}

// Leave ends the wait, and gives w's place to those behind.
func (w *Waiter) Leave() {
	if w.line != nil {
		w.stepOut(room{})
	}
	w.owner.present.Add(-1)
}

func (w *Waiter) stepOut(left room) {
	w.owner.mu.Lock()
	defer w.owner.mu.Unlock()
	l := w.line
	if w.line = nil; !w.parked {
		l.asking--
		l.room = room{min(l.room.cost, left.cost), min(l.room.requests, left.requests)}
	} else {
		l.parked.remove(w)
		l.cost -= w.cost
	}
	l.advance()
}
