package waiters

import (
	"math/rand/v2"
	"time"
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

// A Refusal is what the store has said to a waiter.
type Refusal struct {
	RetryAfter time.Duration
	Busy       bool // RetryAfter is a guess: the end of other work can make room at any moment

	// MayClaim says that other instances use the counter, and none has a claim on it.
	MayClaim bool
}

// pause returns how long to wait before asking again, after having waited so long.
func (r Refusal) pause(waited time.Duration) time.Duration {
	if r.Busy {
		return busyPoll/2 + rand.N(busyPoll)
	}
	return min(r.RetryAfter, max(timedPoll, (waited/16).Truncate(timedPoll)), maxPoll)
}

// claim is how a line's front is faring.
type claim struct {
	front    uint64    // its arrival
	since    time.Time // when it was first refused there
	promised time.Time // when it was then told that it would pass
	due      time.Time // and when it has last been told so
	until    time.Time // the end of this instance's claim
}

func (c *claim) frontRefused(w *Waiter, why Refusal, now time.Time) (pause, length time.Duration) {
	if c.due = now; !why.Busy {
		c.due = now.Add(why.RetryAfter)
	}
	if c.front != w.arrival {
		c.front, c.since, c.promised = w.arrival, now, c.due
	}
	if !why.MayClaim || c.due.Sub(c.promised) < patience {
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

// Claimed reports whether this instance has a claim on a counter, and so must not check for one.
func (ls *Lines) Claimed(c Counter) bool {
	if ls.open.Load() == 0 {
		return false
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.lines[c]
	return l != nil && time.Until(l.claim.until) > 0
}
