package memstore

import (
	"github.com/weir/weir/internal/calendar"
	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// A period is the counter of a quota. It keeps its end, in Unix time, in oldest. In
// older it keeps the estimates that are open, which unlike pending cost never lapse.
type period struct {
	*counter
	wall int64 // the present in Unix time
}

// A grant is what few periods have. It is replaced, and never changed.
type grant struct {
	credit  float64
	alerted uint16
}

func (c *counter) grant() grant {
	if c.annex == nil || c.annex.grant == nil {
		return grant{}
	}
	return *c.annex.grant
}

// openPeriod returns the period that is running, or a blank one by the charge's anchor.
func (s *step) openPeriod(ch *store.Charge, q *quota, sh *shard, hash uint64) period {
	p := period{sh.open(hash, q.tag(), s.now), s.store.clock.unixMicro(s.now)}
	if p.expires == 0 || p.oldest <= p.wall { // new, or the wall clock has jumped past its end
		p.used, p.older, p.oldest = 0, 0, calendar.Around(ch.Limit.Window(), ch.Anchor, p.wall).End()
		if p.renew(s.now); p.annex != nil {
			p.annex.grant = nil
		}
	}
	return p
}

// closePeriod describes p in the charge's result and, unless that is a Peek, keeps it.
func (s *step) closePeriod(ch *store.Charge, q *quota, sh *shard, p period) {
	g, left := p.grant(), p.oldest-p.wall
	ch.Used, ch.Credit, ch.Alerted, ch.PeriodEnd = int(p.used), int(g.credit), g.alerted, p.oldest
	ch.Open, ch.ResetAfter = int(p.older), micros.Duration(left)
	if s.op == store.Peek {
		return
	}
	if p.expires = s.now; p.used > 0 || g != (grant{}) {
		p.expires += left
	}
	if p.worth = worthOf(ch, q, p.counter); g.credit > 0 {
		p.worth = max(p.worth, worthShared) // somebody has paid for it
	}
	s.grew = sh.save(p.counter, s.now) || s.grew
}

// countPeriod is count for a quota.
func (s *step) countPeriod(ch *store.Charge, q *quota, sh *shard, hash uint64, take bool) {
	p := s.openPeriod(ch, q, sh, hash)
	cost, ask, granted := float64(ch.Cost), float64(max(ch.Cost, 1)), q.n+p.grant().credit
	switch left := granted - p.used; {
	case ask > granted:
		ch.Verdict = store.Never
	case ask <= left:
		ch.Taken, ch.Receipt = take, s.now
	case ask <= left+p.pendingAt(s.now):
		ch.Verdict, ch.RetryAfter = store.Unsettled, min(micros.Duration(p.oldest-p.wall), store.BusyHint)
	default:
		ch.Verdict, ch.RetryAfter = store.QuotaUsedUp, micros.Duration(p.oldest-p.wall)
	}
	if ch.Taken {
		if p.used += cost; ch.Provisional && cost > 0 {
			p.older += cost
			p.extended().pending.add(cost, s.now)
		}
	}
	ch.Remaining = int(max(granted-p.used, 0))
	s.closePeriod(ch, q, sh, p)
}

// amendPeriod carries out a Settle, a Credit or an Alert on a quota.
func (s *step) amendPeriod(ch *store.Charge, hash uint64, skip bool) {
	q, sh := new(quotaOf(ch.Limit)), s.store.shardOf(hash)
	p := s.openPeriod(ch, q, sh, hash)
	switch g := p.grant(); s.op {
	case store.Credit:
		if ch.Taken = !skip && !p.isOver(ch); ch.Taken {
			g.credit = min(max(g.credit+float64(ch.Final), 0), float64(store.MaxCredit))
			p.extended().grant = &g
		}
	case store.Alert:
		open := p.older
		if ch.Provisional {
			open = p.pendingAt(s.now)
		}
		if ch.Taken = ch.Final > int(g.alerted) && (p.used-open)*100 >= float64(ch.Final)*(q.n+g.credit); ch.Taken {
			p.extended().grant = &grant{g.credit, uint16(ch.Final)}
		}
	default:
		p.settle(ch, s.now)
	}
	s.closePeriod(ch, q, sh, p)
}

// isOver reports whether a charge names a period that has ended.
func (p period) isOver(ch *store.Charge) bool { return ch.PeriodEnd != 0 && ch.PeriodEnd <= p.wall }

func (p period) settle(ch *store.Charge, now int64) {
	cost, change := float64(ch.Cost), float64(ch.Final)-float64(ch.Cost)
	switch {
	case ch.Receipt == 0 && ch.Cost == 0:
		if ch.Receipt = now; p.isOver(ch) {
			ch.Receipt, change = p.born-1, 0
		}
	case !p.holds(ch.Receipt):
		change = max(change, 0)
	case ch.Provisional:
		if p.older = max(p.older-cost, 0); p.annex != nil {
			p.annex.pending.settle(cost, ch.Receipt, now)
		}
	}
	p.used = min(max(p.used+change, 0), float64(store.MaxUsed))
	p.older = min(p.older, p.used)
}

// credit bans the keys that stand for a credit's id, and adds the credit unless one was banned already.
func (s *step) credit(charges []store.Charge, hashes []uint64) {
	seen := false
	for i := range charges {
		ch := &charges[i]
		if ch.Limit.Algorithm() == store.AlgCalendar {
			s.amendPeriod(ch, hashes[i], seen)
			seen = false
			continue
		}
		left := s.ban(hashes[i], 0)
		if seen = left > 0; !seen {
			left = s.ban(hashes[i], micros.Of(ch.Ban))
		}
		ch.Result = store.Result{Taken: !seen, BanLeft: micros.Duration(left)}
	}
}
