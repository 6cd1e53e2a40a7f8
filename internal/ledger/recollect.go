package ledger

import (
	"unique"

	"github.com/weir/weir/store"
)

// Recollect answers the charges that a refusal has refunded or made it needless to ask about,
// for a caller who shows every limit. It goes by what this instance last heard, so that a flood
// of refusals still does not reach the store. Slots in the store stay unanswered.
func (l *Ledger) Recollect(r *Request) {
	s := l.shared
	if s == nil || !r.refused() {
		return
	}
	open := func(i int) bool {
		ch := &r.Charges[i]
		refunded := ch.Receipt != 0 && !ch.Taken
		return refunded || r.Lines[i].place == unanswered || ch.Result == store.Result{}
	}
	s.applyLocal(store.Peek, r, func(i int) bool { return open(i) && r.Lines[i].Instance })
	now := s.lock()
	defer s.unlock()
	for i := range r.Charges {
		ch, ln := &r.Charges[i], &r.Lines[i]
		if !open(i) || ln.Instance {
			continue
		}
		if ln.place = unanswered; !isCounted(ch) {
			continue
		}
		e := s.book.find(counterOf(ch))
		if e == nil || e.idleAt() <= now {
			e = &entry{terms: unique.Make(terms{ch.Rule, ch.Limit, ch.Shared})}
			s.startPeriod(e, ch.Anchor, now)
		}
		ch.Result = store.Result{ResetAfter: duration(e.idleAt() - now)}
		e.describePeriod(ch, now)
		ch.Remaining, ln.place = max(ch.Granted().Capacity()-int(e.used(now)+1-nearly), 0), repeated
	}
}
