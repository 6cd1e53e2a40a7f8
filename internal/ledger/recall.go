package ledger

import (
	"context"
	"time"

	"github.com/weir/weir/store"
)

// A request that waits for reserves asks again after these pauses, which double.
const (
	firstRecallPause = 2 * time.Millisecond
	lastRecallPause  = 32 * time.Millisecond
)

// awaitReserves holds a request that is refused only for what may lie unused in
// reserves, and asks again until they are back.
func (s *shared) awaitReserves(ctx context.Context, r *Request) error {
	start := s.now()
	for pause := firstRecallPause; s.awaitsReserves(r, start); pause = min(2*pause, lastRecallPause) {
		s.refund(ctx, r, func(i int) bool { return !r.Lines[i].Instance })
		r.unanswer(inStore, inReserve, unanswered)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		s.askUntilLevel(ctx, store.Take, r, true)
	}
	return nil
}

// awaitsReserves reports whether to wait on, and calls the reserves back. A running
// instance gives them back within the Hold even if it misses the call. What is still
// out after that is a dead one's, and nobody waits until the store counts it as spent.
func (s *shared) awaitsReserves(r *Request, start float64) (waits bool) {
	for i := range r.Charges {
		if ch := &r.Charges[i]; ch.Err != nil || ch.Verdict != store.Fits && !ch.DryRun {
			if waits = ch.Verdict == store.Unsettled && ch.Hold > 0 && !r.Lines[i].Settles && !r.Lines[i].provisional; !waits {
				return false
			}
		}
	}
	if !waits {
		return false
	}
	now := s.lock()
	defer s.unlock()
	for i := range r.Charges {
		ch := &r.Charges[i]
		if ch.Verdict != store.Unsettled || ch.DryRun {
			continue
		}
		res := s.reserveOf(s.book.open(counterOf(ch), ch.Shared, now), now)
		if s.releaseAll(res); now >= res.pausedUntil-span(ch.Hold)/2 {
			res.pausedUntil = now + span(ch.Hold)
			rule, key := ch.Rule, ch.Digest
			s.inBackground(func() { _ = s.reserver.Recall(context.Background(), rule, key) }) // a missed call only takes longer
		}
		if now-start > span(ch.Hold+s.Timeout) {
			res.hopelessUntil = now + span(2*store.UnsettledFor)
		}
		waits = waits && now >= res.hopelessUntil
	}
	return waits
}

// recalled gives back what this instance holds of a rule and key, and takes no more for a while.
func (s *shared) recalled(rule string, key store.Digest) {
	now := s.lock()
	defer s.unlock()
	for e := range s.book.entriesOf(rule, key) {
		if r := s.reserves[e]; r != nil {
			s.releaseAll(r)
			r.pausedUntil = max(r.pausedUntil, now+span(s.holdOf(e.limit()))/2)
		}
	}
}

// closeReserves gives back every block.
func (s *shared) closeReserves() {
	s.lock()
	defer s.unlock()
	for _, r := range s.reserves {
		s.releaseAll(r)
		r.shelf.timer.Stop()
	}
}
