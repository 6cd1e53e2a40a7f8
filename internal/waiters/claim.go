package waiters

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// Instances do not know of each other's lines. Left at that, the one that releases
// a slot would always take it again, and cheap calls elsewhere would keep a costly
// one from ever finding room. So a front that is overdue claims its counter: it sets
// a short ban that only the waiters of other instances check. The claim ends by
// itself, and so survives neither a crash nor a cancelled wait for long.

const (
	// How often a front asks the store, in case another instance has made room.
	busyPoll  = 20 * time.Millisecond
	timedPoll = time.Second // at first; a long wait asks less often
	maxPoll   = time.Minute

	// patience is how far overdue a front must be to claim. It is longer than the
	// margin, so that one instance's claims cannot follow each other without a gap.
	patience = 250 * time.Millisecond

	// claimMargin is how long a claim lasts beyond the front's next call to the store.
	claimMargin = 100 * time.Millisecond
)

// ClaimPrefix and a rule's name make the rule under which its counters are claimed.
const ClaimPrefix = "(claim)"

// ErrClaimed says that nothing but another instance's claim has refused a waiter,
// who is now parked.
var ErrClaimed = errors.New("another instance's waiter is next")

// Take asks the store for w, and checks for the claims of other instances in the same
// call. After a refusal, w must call Refused or Leave.
func (w *Waiter) Take(ctx context.Context, r *ledger.Request) error {
	own := len(r.Charges)
	var buf [8]int
	checked := buf[:0]
	for i := 0; i < own && !w.owner.Ledger.Alone(); i++ {
		c, ch := w.counters[i], &r.Charges[i]
		if i > 0 && c == w.counters[i-1] || ch.DryRun || limitset.IsUnlimited(ch.Limit) || r.Lines[i].Instance || w.owner.hasClaim(c) {
			continue
		}
		check := store.Charge{Rule: ClaimPrefix + c.Rule, Key: c.Key, Limit: store.Unlimited(), Ban: time.Microsecond, Shared: ch.Shared}
		*r.Add(ledger.Terms{Failure: ledger.FailOpen}), checked = check, append(checked, i)
	}
	err := w.owner.Ledger.Decide(ctx, store.Take, r)
	rival := slices.IndexFunc(r.Charges[own:], refuses)
	checks := r.Charges[own:]
	r.Charges, r.Lines, w.asked, w.rivalled = r.Charges[:own], r.Lines[:own], true, rival >= 0
	switch {
	case err != nil, slices.ContainsFunc(r.Charges, refuses):
		return err
	case w.rivalled:
		i := checked[rival]
		w.parkRefused(w.counters[i], r.Charges[i].Cost, refusal{retryAfter: checks[rival].RetryAfter})
		return ErrClaimed
	}
	w.passed(r.Charges)
	return nil
}

func refuses(ch store.Charge) bool { return ch.Verdict != store.Fits && !ch.DryRun }

// A refusal is what the store has said to a waiter.
type refusal struct {
	retryAfter time.Duration
	busy       bool // retryAfter is a guess
	mayClaim   bool // other instances use the counter, and none has a claim on it
}

// pause returns how long to wait before asking again, after having waited so long.
func (r refusal) pause(waited time.Duration) time.Duration {
	if r.busy {
		return busyPoll/2 + rand.N(busyPoll)
	}
	return min(r.retryAfter, max(timedPoll, (waited/16).Truncate(timedPoll)), maxPoll)
}

// claim is how a line's front is faring.
type claim struct {
	front    uint64    // its arrival
	since    time.Time // when it was first refused there
	promised time.Time // when it was then told that it would pass
	due      time.Time // and when it has last been told so
	until    time.Time // the end of this instance's claim
}

func (c *claim) frontRefused(w *Waiter, why refusal, now time.Time) (pause, length time.Duration) {
	if c.due = now; !why.busy {
		c.due = now.Add(why.retryAfter)
	}
	if c.front != w.arrival {
		c.front, c.since, c.promised = w.arrival, now, c.due
	}
	if !why.mayClaim || c.due.Sub(c.promised) < patience {
		return why.pause(now.Sub(c.since)), 0
	}
	pause = why.pause(0)
	roundTrip := now.Sub(w.askedAt)
	if next := pause + 2*roundTrip; c.until.Sub(now) < next+claimMargin/2 {
		length = next + claimMargin
		c.until = now.Add(length + time.Millisecond) // a store rounds up
	}
	return pause, length
}

// hasClaim reports whether this instance has a claim on a counter, and so must not check for one.
func (ls *Lines) hasClaim(c Counter) bool {
	if ls.open.Load() == 0 {
		return false
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.lines[c]
	return l != nil && time.Until(l.claim.until) > 0
}
