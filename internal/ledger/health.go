package ledger

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/store"
)

// health says whether the store as a whole is failing, for logs and metrics.
type health struct {
	degraded atomic.Bool

	mu        sync.Mutex
	since     float64 // when this outage began
	failedAt  float64 // its latest failure
	err       error   // and what that was
	unheard   float64 // since when the fleet's poll has failed, or 0
	wasDown   bool    // the store has said so during this outage
	before    float64 // the length of all earlier outages
	nextFault float64 // when a fault of set-up is logged again
}

func (s *shared) failed(err error, sent float64) {
	h := &s.health
	h.mu.Lock()
	h.failedAt, h.err = s.now(), err
	h.wasDown = h.wasDown || s.remote != nil && !s.remote.Healthy()
	begins := !h.degraded.Swap(true)
	if begins {
		h.since = sent
	}
	h.mu.Unlock()
	if errors.Is(err, store.ErrSetup) || errors.Is(err, errClosed) {
		s.logFault(err)
	} else if begins {
		s.Log.Warn("weir: the store is failing; deciding without it", "error", err)
	}
}

// logFault logs, each minute, what will not pass by itself.
func (s *shared) logFault(err error) {
	h, now := &s.health, s.now()
	h.mu.Lock()
	due := now >= h.nextFault
	if due {
		h.nextFault = now + span(time.Minute)
	}
	h.mu.Unlock()
	switch {
	case !due:
	case errors.Is(err, errClosed):
		s.Log.Error("weir: the limiter is used after Close, so its limits are no longer shared",
			"fix", "close it when the server has stopped, not in the function that builds the router")
	default:
		s.Log.Error("weir: the store cannot work as it is set up; deciding without it", "error", err)
	}
}

// succeeded ends an outage once all of the store works. Unless the store has
// said that it was down, that takes a second without a failure: one bad counter
// among good ones must not begin an outage with each request.
func (s *shared) succeeded() {
	h := &s.health
	if !h.degraded.Load() || s.closed.Load() || s.remote != nil && !s.remote.Healthy() {
		return
	}
	h.mu.Lock()
	now := s.now()
	lasted := now - h.since
	ends := (h.wasDown || now-h.failedAt >= span(time.Second)) && h.degraded.Swap(false)
	if ends {
		h.before, h.wasDown = h.before+lasted, false
	}
	h.mu.Unlock()
	if ends {
		s.Log.Info("weir: the store has recovered", "after", duration(lasted).Round(time.Millisecond))
	}
}

// paidUp ends an outage once every counter that it touched has been answered for.
func (s *shared) paidUp() {
	s.lock()
	level := s.book.owing == 0 && len(s.paying) == 0
	s.unlock()
	if h := &s.health; level && h.degraded.Load() {
		h.mu.Lock()
		h.wasDown = true
		h.mu.Unlock()
		s.succeeded()
	}
}

// began returns when the trouble began, which the poll may have seen before any request.
func (h *health) began() float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return min(h.since, cmp.Or(h.unheard, never))
}

func (h *health) lastError() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

func (h *health) degradedTime(now float64) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.degraded.Load() {
		return duration(h.before + now - h.since)
	}
	return duration(h.before)
}

// grace is how long after an outage an instance keeps to the shares that it has
// drawn on. Until the others have paid too, the store shows allowance that they
// have served.
const grace = 500e3

// A server is how the store has behaved for the counters of one page.
type server struct {
	down      bool
	hasFailed bool    // itself; it is also down once a charge went unasked for another server's fault
	okAt      float64 // its latest answer
	since     float64 // when its latest outage began
	graceEnd  float64

	lostAt    float64 // when it was last found to have lost data
	refilling bool    // some entries may be from before that
	cursor    int     // the chain that the payer looks at next
}

// noteOutcome needs the lock.
func (s *shared) noteOutcome(ctx context.Context, ch *store.Charge, now float64) {
	p := s.book.pageOf(ch.Digest)
	switch {
	case ch.Err == nil:
		if p.down {
			p.graceEnd = now + grace
		}
		p.down, p.hasFailed, p.okAt = false, false, now
	case isOutage(ctx, ch.Err):
		p.down, p.since = true, max(s.health.began(), p.okAt)
		p.hasFailed = p.hasFailed || !errors.Is(ch.Err, errUnasked)
	}
}

// noteLoss catches up with what the store has found out about a page's server. It needs the lock.
func (s *shared) noteLoss(key store.Digest) {
	if s.recoverable == nil {
		return
	}
	at := s.recoverable.LostAt(key)
	if at.IsZero() {
		return
	}
	if p, lostAt := s.book.pageOf(key), float64(at.Sub(s.clock.Start).Microseconds()+1); lostAt > p.lostAt {
		if p.lostAt = lostAt; p.entries > 0 {
			p.refilling, p.cursor = true, 0
			s.payAfter(0)
		}
	}
}

// isLost reports whether e knows something that the store no longer does.
func (s *shared) isLost(e *entry) bool {
	return e.synced > 0 && e.synced < s.book.pageOf(e.key).lostAt
}

// refillIfLost has the payer come back for an entry that it may have passed.
func (s *shared) refillIfLost(e *entry) {
	if s.isLost(e) {
		s.book.pageOf(e.key).refilling = true
		s.payAfter(payInterval)
	}
}
