package redisstore_test

import (
	"maps"
	"math/big"
	"slices"
	"sort"
	"time"

	"github.com/weir/weir/store"
)

// A naiveModel answers charges from the contract alone. It works out no wait:
// it searches the future for the first microsecond at which a condition holds.
type naiveModel struct {
	// late makes sliced windows give allowance back as late as they may.
	late bool

	now      int64
	counters map[counterID]naiveCounter
	pending  map[counterID][]naiveRequest // provisional cost that is not yet settled
	lapses   map[pendingID]int64
	bans     map[clientID]int64
}

type pendingID struct {
	counterID
	request int
}

type clientID struct{ rule, key string }

type counterID struct {
	clientID
	algorithm store.Algorithm
	window    time.Duration
}

func counterOf(c store.Charge) counterID {
	return counterID{clientID{c.Rule, c.Key}, c.Limit.Algorithm(), c.Limit.Window()}
}

func newNaiveModel(late bool) *naiveModel {
	return &naiveModel{
		late: late, counters: map[counterID]naiveCounter{}, pending: map[counterID][]naiveRequest{},
		lapses: map[pendingID]int64{}, bans: map[clientID]int64{},
	}
}

// counter returns c's counter as it is now.
func (m *naiveModel) counter(c store.Charge) naiveCounter {
	counter := m.counters[counterOf(c)]
	switch algorithm := c.Limit.Algorithm(); {
	case counter != nil:
	case algorithm == store.AlgTokenBucket || algorithm == store.AlgLeakyBucket:
		counter = naiveBucket{level: rat(0)}
	case m.late && sliced(c):
		counter = naiveList{lateBy: c.Limit.Window().Microseconds() / 64}
	default:
		counter = naiveList{}
	}
	return counter.at(m.now, c.Limit)
}

// room returns how many requests of cost 1 the limit admits beside used.
func room(l store.Limit, used *big.Rat) int {
	left := new(big.Rat).Sub(rat(l.Capacity()), used)
	if l.Algorithm() == store.AlgTokenBucket || l.Algorithm() == store.AlgLeakyBucket {
		left.Add(left, new(big.Rat).Quo(drained(l, 1), rat(1000))) // a nanosecond's worth
	}
	return max(int(new(big.Int).Div(left.Num(), left.Denom()).Int64()), 0)
}

// verdict leaves bans aside.
func verdict(c store.Charge, used *big.Rat) store.Verdict {
	l, left := c.Limit, room(c.Limit, used)
	switch algorithm := l.Algorithm(); {
	case !l.Admits(c.Cost):
		return store.Never
	case algorithm == store.AlgUnlimited:
		return store.Fits
	case algorithm == store.AlgConcurrent && left == 0:
		return store.Busy
	case algorithm == store.AlgLeakyBucket && left == 0:
		return store.QueueFull
	case algorithm == store.AlgLeakyBucket && used.Cmp(drained(l, c.MaxWait.Microseconds())) > 0:
		return store.Exceeded
	case algorithm == store.AlgConcurrent || algorithm == store.AlgLeakyBucket || max(c.Cost, 1) <= left:
		return store.Fits
	}
	return store.Exceeded
}

// until returns how long it takes for what c's counter has used to satisfy holds.
func (m *naiveModel) until(c store.Charge, holds func(used *big.Rat) bool) time.Duration {
	counter := m.counter(c)
	after := func(wait int) bool { return holds(counter.at(m.now+int64(wait), c.Limit).used()) }
	if c.Limit.Count() == 0 || after(0) {
		return 0
	}
	if c.Limit.Algorithm() == store.AlgConcurrent {
		return store.BusyHint
	}
	bound := int(c.Limit.Window().Microseconds())
	for !after(bound) {
		bound *= 2
	}
	return time.Duration(sort.Search(bound, after)) * time.Microsecond
}

func whole(used *big.Rat) bool { return used.Sign() == 0 }

func (m *naiveModel) banLeft(c store.Charge) time.Duration {
	if c.Ban == 0 {
		return 0
	}
	return time.Duration(max(m.bans[counterOf(c).clientID]-m.now, 0)) * time.Microsecond
}

func (m *naiveModel) ban(c store.Charge) {
	client := counterOf(c).clientID
	m.bans[client] = max(m.bans[client], m.now+c.Ban.Microseconds())
}

// isExcess reports whether c is beyond its limit's allowance, with so much used.
func isExcess(c store.Charge, used *big.Rat) bool {
	v := verdict(c, used)
	return v == store.QueueFull || v == store.Exceeded && c.Limit.Algorithm() != store.AlgLeakyBucket
}

// spent returns what c's counter has used, less what is pending.
func (m *naiveModel) spent(c store.Charge) *big.Rat {
	return lessOrZero(m.counter(c).used(), naiveList{requests: m.unsettled(c)}.used())
}

// startsBan reports whether Take would ban c's key because of c.
func (m *naiveModel) startsBan(c store.Charge) bool {
	return c.StartsBan && m.banLeft(c) == 0 && isExcess(c, m.spent(c))
}

// judge returns the part of c's Result that is decided before anything is taken.
func (m *naiveModel) judge(c store.Charge) store.Result {
	r := store.Result{Verdict: verdict(c, m.counter(c).used()), BanLeft: m.banLeft(c)}
	if r.Verdict == store.Never {
		return r
	}
	wait := m.until(c, func(used *big.Rat) bool { return verdict(c, used) == store.Fits })
	if isExcess(c, m.counter(c).used()) && !isExcess(c, m.spent(c)) {
		r.Verdict, wait = store.Unsettled, min(wait, store.BusyHint)
	}
	r.RetryAfter = max(r.BanLeft, wait)
	if r.BanLeft > 0 {
		r.Verdict = store.Banned
	} else if r.Verdict == store.Fits && c.Limit.Algorithm() == store.AlgLeakyBucket {
		r.Delay = m.until(c, whole)
	}
	return r
}

// describe adds the part of a Result that follows from what was taken.
func (m *naiveModel) describe(c store.Charge, r *store.Result) {
	used := m.counter(c).used()
	r.ResetAfter = max(r.BanLeft, m.until(c, whole))
	if r.BanLeft > 0 || c.Limit.Count() == 0 {
		return
	}
	c.Cost = 1
	r.Remaining = sort.Search(c.Limit.Capacity(), func(more int) bool {
		return verdict(c, new(big.Rat).Add(used, rat(more))) != store.Fits
	})
}

// unsettled returns the provisional requests in c's counter. They are forgotten
// when it is idle, when a fixed window ends, and when they lapse.
func (m *naiveModel) unsettled(c store.Charge) []naiveRequest {
	counter := m.counter(c)
	return slices.DeleteFunc(slices.Clone(m.pending[counterOf(c)]), func(r naiveRequest) bool {
		return m.now >= m.lapses[pendingID{counterOf(c), r.id}] || whole(counter.used()) || c.Limit.Algorithm() == store.AlgFixedWindow && r.at < counter.(naiveList).requests[0].at
	})
}

// see notes that a Take has met c's counter, and takes r if c was taken.
func (m *naiveModel) see(c store.Charge, r naiveRequest) {
	if c.Limit.Count() == 0 {
		return
	}
	id, counter := counterOf(c), m.counter(c)
	m.pending[id] = m.unsettled(c)
	if c.Taken {
		counter = counter.plus(r, c.Limit)
		if c.Provisional && r.cost > 0 {
			// It lapses with the others of its generation, which run on from the first that is pending.
			generation := store.UnsettledFor.Microseconds()
			lapse := m.now + 2*generation
			if len(m.pending[id]) > 0 {
				for lapse = m.lapses[pendingID{id, m.pending[id][0].id}]; lapse <= m.now+generation; {
					lapse += generation
				}
			}
			m.lapses[pendingID{id, r.id}] = lapse
			m.pending[id] = append(m.pending[id], r)
		}
	}
	m.counters[id] = counter
}

func (m *naiveModel) settle(c store.Charge, r naiveRequest) {
	id, counter := counterOf(c), m.counter(c)
	m.pending[id] = slices.DeleteFunc(m.unsettled(c), func(q naiveRequest) bool { return q.id == r.id })
	switch algorithm := c.Limit.Algorithm(); {
	case algorithm == store.AlgUnlimited:
		return
	case algorithm == store.AlgConcurrent:
		counter = counter.minus(r, 1, m.now, c.Limit)
	case c.Final < c.Cost:
		counter = counter.minus(r, c.Cost-c.Final, m.now, c.Limit)
	case c.Final > c.Cost && algorithm != store.AlgLeakyBucket:
		counter = counter.plus(naiveRequest{at: m.now, cost: c.Final - c.Cost}, c.Limit)
	}
	m.counters[id] = counter
}

func slides(l store.Limit) bool {
	return l.Algorithm() == store.AlgSlidingWindow || l.Algorithm() == store.AlgSlidingLog
}

func (m *naiveModel) settleLate(c store.Charge, r naiveRequest) {
	if c.Limit.Count() == 0 {
		return
	}
	id, counter := counterOf(c), m.counter(c)
	m.pending[id] = m.unsettled(c)
	_, isWindow := counter.(naiveList)
	needsItsTime := slides(c.Limit) || isWindow && whole(counter.used())
	if !needsItsTime || r.at+c.Limit.Window().Microseconds() > m.now {
		counter = counter.plus(r, c.Limit)
	}
	m.counters[id] = counter
}

func (m *naiveModel) reset(client clientID) {
	maps.DeleteFunc(m.counters, func(id counterID, _ naiveCounter) bool { return id.clientID == client })
	delete(m.bans, client)
}
