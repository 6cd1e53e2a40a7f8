package ledger

import (
	"math"
	"slices"

	"github.com/weir/weir/store"
)

// learn takes in the store's answer to a Take or a Peek that was sent at a time.
func (s *shared) learn(op store.Op, ch *store.Charge, ln *Line, sent, now float64) {
	if ch.Ban > 0 {
		s.learnBan(ch, sent, now)
	}
	k := kindOf(ch.Limit)
	lasts := op == store.Take && lasting(ch, ln)
	s.noteTime(ch, sent, now)
	idle := ch.ResetAfter == 0 || ch.PeriodEnd != 0 && ch.Used+ch.Credit == 0 && ch.Alerted == 0
	if k == uncounted || !lasts && (k == ban || idle && s.book.find(counterOf(ch)) == nil) {
		return
	}
	e := s.book.open(counterOf(ch), ch.Shared, now)
	if !s.canLearn(e, sent) {
		return
	}
	s.book.edit(e, now, func() {
		if lasts {
			e.remember(ch, sent, now)
		}
		if isQuota(ch.Limit) {
			e.served = 0
			s.learnPeriod(e, op, ch, sent, now)
		} else if k != ban && (ch.BanLeft == 0 || s.recoverable != nil) {
			e.served = 0
			e.learnDecision(ch, s.usedOf(ch), sent, now)
		}
	})
	s.learned(e, sent, now)
}

// canLearn keeps knowledge from before a loss apart from later knowledge. An answer lacks what is
// still to be restored; and an old one would have what was charged since restored on top of itself.
func (s *shared) canLearn(e *entry, sent float64) bool {
	lostAt := s.book.pageOf(e.key).lostAt
	return !s.isLost(e) && (sent >= lostAt || e.synced < lostAt)
}

// learned follows each answer that an entry has taken in.
func (s *shared) learned(e *entry, sent, now float64) {
	if sent < s.book.pageOf(e.key).lostAt {
		e.synced = sent // the answer is from before the loss
		s.refillIfLost(e)
	}
	s.sweepBy(e.idleAt(), now)
}

func (s *shared) usedOf(ch *store.Charge) float64 {
	if s.recoverable != nil {
		return float64(ch.Used)
	}
	return float64(ch.Limit.Capacity() - ch.Remaining)
}

func (s *shared) learnBan(ch *store.Charge, sent, now float64) {
	e := s.book.find(banOf(ch))
	if e == nil && ch.BanLeft > 0 {
		e = s.book.open(banOf(ch), ch.Shared, now)
	}
	if e != nil && !s.isLost(e) && (ch.BanLeft > 0 || sent >= e.synced) {
		s.book.edit(e, now, func() { e.until, e.synced = now+span(ch.BanLeft), now })
		s.learned(e, sent, now)
	}
}

func (e *entry) learnDecision(ch *store.Charge, used, sent, now float64) {
	k, until := e.kind(), now+span(ch.ResetAfter)
	if ch.BanLeft > 0 { // which hides when the counter itself is idle
		if used <= e.used(now) {
			return
		}
		until = min(until, now+math.Ceil(used/float64(ch.Limit.Count()))*e.window())
		if k == bucket {
			until = now + used/e.pace()
		}
	}
	// Answers that were under way together may come in any order, so among those the
	// higher stands, unless it is for an earlier window.
	if sent < e.synced && (k != fixed || until < e.until+e.window()/2) {
		used, until = max(used, e.paid(now)), max(until, e.until)
	}
	if k == sliding && ch.Taken && ch.Cost > 0 {
		cost := float64(ch.Cost)
		e.addMark(mark{now + e.window(), cost, cost, ch.Receipt})
	}
	e.learnUsage(used, until, now)
	if m := e.markFrom(0); k == bucket && m != nil && !e.owes() {
		m.until = e.until // the guess at what other instances served is no longer needed
	}
	if k == sliding && ch.Verdict == store.Exceeded {
		e.learnWait(used+float64(max(ch.Cost, 1)-ch.Limit.Count()), now+span(ch.RetryAfter), now)
	}
}

// paid returns what the store holds, as far as this instance knows.
func (e *entry) paid(now float64) float64 {
	if e.kind() == bucket {
		return max(e.until-now, 0) * e.pace()
	}
	count, paid := e.own(now)
	return e.used(now) - count + paid
}

// learnUsage takes in what a counter holds and when it is idle.
func (e *entry) learnUsage(used, until, now float64) {
	e.until, e.synced = until, now
	marks := e.marks()
	if e.kind() == bucket {
		if len(marks) > 0 {
			marks[0].until = max(marks[0].until, until+max(marks[0].count-marks[0].paid, 0)/e.pace())
		}
		return
	}
	if len(marks) > 0 && e.kind() == fixed && until > now {
		marks[0].until = until
	}
	_, paid := e.own(now)
	if e.served > 0 && e.terms.Value().shared { // a refund adds to what was left, and is not this instance's marks coming back
		e.left += max(e.others+paid-used, 0)
	}
	e.others = max(used-paid, 0)
	// What the store no longer has was refunded, or has just left: the earliest go.
	// An estimate that is still open needs its mark, for the receipt.
	for i := 0; i < len(marks) && paid > used && e.pending() == 0; i++ {
		gone := min(paid-used, marks[i].paid, marks[i].count)
		marks[i].count, marks[i].paid, paid = marks[i].count-gone, marks[i].paid-gone, paid-gone
	}
	e.dropEmptyMarks()
}

func (e *entry) dropEmptyMarks() {
	e.setMarks(slices.DeleteFunc(e.marks(), func(m mark) bool { return m.count == 0 && m.paid == 0 }))
}

// waitSlack is how far two answers may differ on when the same cost comes back.
const waitSlack = 1e6

// learnWait takes in a refusal, which says that so much comes back by a time.
func (e *entry) learnWait(amount, at, now float64) {
	present, _ := e.own(now)
	later, _ := e.own(at + waitSlack)
	if amount = min(amount-(present-later), e.others); amount <= 0 || at >= e.until {
		return
	}
	marks := e.marks()
	i := 0
	for i < len(marks) && marks[i].until < at {
		i++
	}
	e.others -= amount
	e.setMarks(slices.Insert(marks, i, mark{until: at, count: amount, paid: amount}))
}

// correct follows a settlement in a store that does not say what it holds afterwards.
func (e *entry) correct(change, now float64) {
	switch {
	case change == 0:
	case e.kind() == bucket:
		e.until = max(e.until, now) + change/e.pace()
	case change < 0:
		e.learnUsage(max(e.paid(now)+change, 0), e.until, now)
	case e.kind() == sliding:
		e.addMark(mark{until: now + e.window(), count: change, paid: change})
	case e.until > now:
		e.others += change
	default:
		e.others, e.until = change, now+e.window()
	}
}
