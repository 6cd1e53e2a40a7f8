package ledger

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/calendar"
	"github.com/weir/weir/store"
)

// A period is what a quota's entry has beyond that of a fixed window. It lasts
// until the entry's until, and the entry's one mark is always of that period.
type period struct {
	anchor    time.Time
	end       int64 // in the store's Unix time
	credit    float64
	open      float64 // of what is paid: estimates, of any instance, that may have been settled since
	owedSince float64
	alerted   uint16
}

func isQuota(l store.Limit) bool { return l.Algorithm() == store.AlgCalendar && l.Count() > 0 }

// period returns nil for an entry that is not a quota's.
func (e *entry) period() *period {
	if e.annex == nil {
		return nil
	}
	return e.annex.period
}

// ownPeriod returns the period of a quota's entry, for a change.
func (e *entry) ownPeriod() *period {
	if e.period() == nil {
		e.extended().period = new(period)
	}
	return e.annex.period
}

// capacity returns what the counter admits at t if nothing is used.
func (e *entry) capacity(t float64) float64 {
	if p := e.period(); p != nil && e.until > t {
		return float64(e.limit().Capacity()) + p.credit
	}
	return float64(e.limit().Capacity())
}

// storeEpoch returns the store's Unix time less the ledger's. It goes by this
// machine's clock until the store has told its own.
func (s *shared) storeEpoch(now float64) float64 {
	if s.epoch != 0 {
		return s.epoch
	}
	return float64(time.Now().UnixMicro()) - now
}

// noteTime corrects the epoch by an answer about a quota, which the store gave at
// some time since it was asked.
func (s *shared) noteTime(ch *store.Charge, sent, now float64) {
	if ch.PeriodEnd != 0 && ch.BanLeft == 0 {
		answered := float64(ch.PeriodEnd) - span(ch.ResetAfter)
		s.epoch = min(max(s.storeEpoch(now), answered-now), answered-sent)
	}
}

// learnPeriod takes in any answer about a quota. An answer that has come since it was
// asked may be the later one. A refund then only lowers what is known, and anything
// else only raises it. What is settled falls only by a refund that is not an estimate's.
func (s *shared) learnPeriod(e *entry, op store.Op, ch *store.Charge, sent, now float64) {
	s.noteTime(ch, sent, now)
	epoch, known, stale := s.storeEpoch(now), e.ownPeriod(), sent < e.synced
	p := period{anchor: ch.Anchor, end: ch.PeriodEnd, credit: float64(ch.Credit), owedSince: known.owedSince, alerted: ch.Alerted}
	used, settled, until := float64(ch.Used), float64(ch.Used-ch.Open), float64(ch.PeriodEnd)-epoch
	switch {
	case p.end < known.end && (stale || until <= now): // of an earlier period
		e.synced = now
		return
	case p.end != known.end:
		if float64(known.end)-epoch <= now {
			e.setMarks(nil) // nothing is carried over
		}
	case stale:
		p.credit, p.alerted = max(p.credit, known.credit), max(p.alerted, known.alerted)
		refund := op == store.Settle && ch.Final < ch.Cost
		if refund != (used < e.paid(now)) {
			used = e.paid(now)
		}
		if (refund && !ch.Provisional) != (settled < e.settled(now)) {
			settled = e.settled(now)
		}
	}
	*known = p
	e.learnUsage(max(used, settled), until, now)
	known.open = max(e.paid(now)-settled, 0)
}

// settled returns what the store is known to hold of a quota for good.
func (e *entry) settled(now float64) float64 { return max(e.paid(now)-e.period().open, 0) }

// startPeriod makes sure that a quota's entry has a period running, for use without the store.
func (s *shared) startPeriod(e *entry, anchor time.Time, now float64) {
	if !isQuota(e.limit()) {
		return
	}
	p := e.ownPeriod()
	if e.until <= now {
		epoch := s.storeEpoch(now)
		*p = period{end: calendar.Around(e.limit().Window(), anchor, max(int64(now+epoch), p.end)).End()}
		e.until, e.others, e.served = float64(p.end)-epoch, 0, 0
	}
	if p.anchor = anchor; !e.owes() {
		p.owedSince = now
	}
}

// describePeriod completes an answer that this instance gives for a quota.
func (e *entry) describePeriod(ch *store.Charge, now float64) {
	if p := e.period(); p != nil {
		ch.Used, ch.Credit, ch.Alerted, ch.PeriodEnd = int(e.used(now)), int(p.credit), p.alerted, p.end
	}
}

var errNoQuotas = fmt.Errorf("%w: it does not know Daily, Weekly and Monthly limits; use memstore or redisstore, "+
	"or teach it store.AlgCalendar: %w", store.ErrSetup, errors.ErrUnsupported)

// checkQuotas fails the quotas that a store has passed without knowing what they are.
func checkQuotas(op store.Op, charges []store.Charge) {
	refuses := func(ch store.Charge) bool { return ch.Verdict != store.Fits && !ch.DryRun }
	for i := range charges {
		if ch := &charges[i]; isQuota(ch.Limit) && ch.PeriodEnd == 0 && ch.Err == nil && op != store.Ban && !slices.ContainsFunc(charges, refuses) {
			fail(op, ch, errNoQuotas)
		}
	}
}
