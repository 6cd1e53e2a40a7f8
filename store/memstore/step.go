package memstore

import (
	"fmt"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// A step is one call of Apply, at one instant, with its shards locked.
type step struct {
	store *Store
	op    store.Op
	now   int64
	grew  bool // counters have taken more memory
}

func checkCharges(op store.Op, charges []store.Charge) error {
	switch op {
	case store.Ban:
		return nil
	case store.Take, store.Peek, store.Settle:
	case store.Credit, store.Alert:
		return store.CheckQuotas(op, charges)
	default:
		return fmt.Errorf("memstore: there is no op %d", op)
	}
	for i := range charges {
		switch ch := &charges[i]; ch.Limit.Algorithm() {
		case store.AlgSlidingWindow, store.AlgSlidingLog, store.AlgFixedWindow,
			store.AlgTokenBucket, store.AlgLeakyBucket, store.AlgConcurrent, store.AlgUnlimited, store.AlgCalendar:
		default:
			return fmt.Errorf("memstore: rule %q: there is no algorithm %d", ch.Rule, ch.Limit.Algorithm())
		}
	}
	return nil
}

func (s *step) run(charges []store.Charge, hashes []uint64) {
	switch s.op {
	case store.Take, store.Peek:
		s.decide(charges, hashes)
	case store.Settle:
		for i := range charges {
			s.settle(&charges[i], hashes[i])
		}
	case store.Credit:
		s.credit(charges, hashes)
	case store.Alert:
		for i := range charges {
			s.amendPeriod(&charges[i], hashes[i], false)
		}
	case store.Ban:
		for i := range charges {
			s.ban(hashes[i], micros.Of(charges[i].Ban))
		}
	}
}

// decide looks at every charge before it takes any. The last is taken in the
// same visit, so that a lone charge costs one.
func (s *step) decide(charges []store.Charge, hashes []uint64) {
	last := len(charges) - 1
	take := s.op == store.Take
	for i := range charges {
		c := &charges[i]
		s.visit(c, hashes[i], take && i == last && !c.DryRun)
		take = take && (c.Verdict == store.Fits || c.DryRun)
	}
	for i := 0; take && i <= last; i++ {
		if c := &charges[i]; !c.Taken && (!c.DryRun || ruleFits(charges, c.Rule)) {
			s.visit(c, hashes[i], true)
		}
	}
}

func ruleFits(charges []store.Charge, rule string) bool {
	for i := range charges {
		if charges[i].Verdict != store.Fits && charges[i].Rule == rule {
			return false
		}
	}
	return true
}

// visit fills in the charge's result, and takes it if it fits and take is set.
func (s *step) visit(ch *store.Charge, hash uint64, take bool) {
	var banLeft int64
	if ch.Ban > 0 {
		banLeft = s.ban(hash, 0)
	}
	if s.count(ch, hash, take && banLeft == 0) && banLeft == 0 && ch.StartsBan && s.op == store.Take {
		banLeft = s.ban(hash, micros.Of(ch.Ban))
	}
	if banLeft > 0 {
		ch.BanLeft = micros.Duration(banLeft)
		ch.Remaining, ch.Delay, ch.ResetAfter = 0, 0, max(ch.ResetAfter, ch.BanLeft)
		if ch.Verdict != store.Never {
			ch.Verdict, ch.RetryAfter = store.Banned, max(ch.RetryAfter, ch.BanLeft)
		}
	}
}

// count is visit without the ban. It reports whether the charge is an excess
// that may start one.
func (s *step) count(ch *store.Charge, hash uint64, take bool) (excess bool) {
	ch.Result = store.Result{UnixMicro: s.store.clock.unixMicro(s.now)}
	q, sh := new(quotaOf(ch.Limit)), s.store.shardOf(hash)
	if q.n == 0 {
		if q.algorithm == store.AlgUnlimited {
			ch.Taken = take
		} else {
			ch.Verdict = store.Never
		}
		return false
	}
	if q.algorithm == store.AlgCalendar {
		s.countPeriod(ch, q, sh, hash, take)
		return false
	}
	cost, ask := float64(ch.Cost), float64(min(max(ch.Cost, 1), ch.Limit.Capacity()+1))
	if q.algorithm == store.AlgConcurrent {
		cost = 1
	}
	c := sh.open(hash, q.tag(), s.now)
	cloned := s.op == store.Peek && !q.slides()
	if cloned {
		c = c.clone() // catching up at this limit's count must not stick
	}
	st := c.check(q, s.now, ask, micros.Of(ch.MaxWait), &sh.bucket)
	switch {
	case !ch.Limit.Admits(ch.Cost):
		ch.Verdict = store.Never
	case st.verdict != store.Fits:
		ch.Verdict, ch.RetryAfter = st.verdict, micros.Duration(st.wait)
		excess = st.verdict == store.QueueFull || st.verdict == store.Exceeded && q.algorithm != store.AlgLeakyBucket
		pending := c.pendingAt(s.now)
		if excess && pending > 0 && c.wouldFit(q, ask, st.left, pending) {
			ch.Verdict, ch.RetryAfter, excess = store.Unsettled, min(ch.RetryAfter, store.BusyHint), false
		}
		if excess && st.verdict == store.Exceeded {
			excess = ask > st.left+pending+s.store.overdue(c, q, s.now)
		}
	default:
		ch.Delay = micros.Duration(st.delay)
		ch.Taken, ch.Receipt = take, s.now
	}
	if ch.Taken && cost > 0 {
		q.grain = s.store.grainFor(ch)
		c.add(q, s.now, cost)
		st.left -= cost
		if ch.Provisional {
			c.extended().pending.add(cost, s.now)
		}
	}
	c.setExpiry(q, s.now)
	ch.Remaining, ch.ResetAfter = max(int(st.left), 0), micros.Duration(c.expires-s.now)
	if c.expires == never {
		ch.ResetAfter, ch.Receipt = store.BusyHint, sh.generationOf(c)
	}
	if s.op == store.Take {
		c.worth = worthOf(ch, q, c)
		s.grew = sh.save(c, s.now) || s.grew
	} else if !cloned {
		sh.account(c)
	}
	return excess
}

// ban makes the key's ban last at least so long, and returns what is left of it.
func (s *step) ban(hash uint64, length int64) (left int64) {
	sh := s.store.shardOf(hash)
	c := sh.open(hash, banTag, s.now)
	left = max(c.expires-s.now, 0)
	if length > left {
		left = length
		c.at, c.expires, c.used, c.worth = s.now, s.now+length, 1, worthBanned
		s.grew = sh.save(c, s.now) || s.grew
	}
	return left
}
