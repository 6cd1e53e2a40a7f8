package redisstore_test

import (
	"math/big"
	"slices"
	"sort"

	"github.com/weir/weir/store"
)

// A naiveCounter is one counter of the model. Times are in microseconds. Its
// methods return a changed copy, so the model can look ahead.
type naiveCounter interface {
	// at returns the counter as it will be at now if nothing is charged.
	at(now int64, l store.Limit) naiveCounter
	// used returns how much of the limit is spent, debt included.
	used() *big.Rat
	// plus charges more; what has no room becomes debt.
	plus(r naiveRequest, l store.Limit) naiveCounter
	// minus gives back a part of r's cost.
	minus(r naiveRequest, refund int, now int64, l store.Limit) naiveCounter
}

type naiveRequest struct {
	id   int // of its event, counting from 1; 0 for cost that no Take charged
	at   int64
	cost int
}

func rat(n int) *big.Rat { return big.NewRat(int64(n), 1) }

// A naiveList is a window or a Concurrent limit: each request that still counts.
type naiveList struct {
	requests []naiveRequest // oldest first
	charged  []int          // the ids that have had a part in it since it was idle, or the fixed window began
	debt     int
	limit    store.Limit // as of the last charge
	lateBy   int64       // how long a request overstays its window
}

func (c naiveList) live() (n int) {
	for _, r := range c.requests {
		n += r.cost
	}
	return n
}

func (c naiveList) used() *big.Rat { return rat(c.live() + c.debt) }

func (c naiveList) at(now int64, l store.Limit) naiveCounter {
	// Like a bucket, debt is gone at the latest when the old limit would have paid it.
	if old := c.limit; c.debt > 0 && old != l && whole(c.at(now, old).used()) {
		c.requests, c.debt = nil, 0
	}
	c.limit = l
	c.requests = slices.Clone(c.requests)
	for l.Window() > 0 && len(c.requests) > 0 {
		oldest := c.requests[0]
		end := oldest.at + l.Window().Microseconds() + c.lateBy
		if end > now {
			break
		}
		c.requests = c.requests[1:]
		paid := min(c.debt, oldest.cost)
		if l.Algorithm() == store.AlgFixedWindow {
			c.requests, c.charged, paid = nil, nil, min(c.debt, l.Count())
		}
		if paid > 0 {
			c.debt -= paid
			c.requests = append(c.requests, naiveRequest{at: end, cost: paid})
		}
	}
	if len(c.requests) == 0 {
		c.charged = nil
	}
	return c
}

// from returns the index of the first request from a time on.
func (c naiveList) from(at int64) int {
	return sort.Search(len(c.requests), func(i int) bool { return c.requests[i].at >= at })
}

func (c naiveList) plus(r naiveRequest, l store.Limit) naiveCounter {
	c.charged = append(slices.Clone(c.charged), r.id)
	excess := max(r.cost-room(l, c.used()), 0)
	c.debt += min(excess, max(store.MaxDebtWindows*l.Count()-c.debt, 0))
	if r.cost -= excess; r.cost > 0 {
		if l.Algorithm() == store.AlgFixedWindow && len(c.requests) > 0 {
			r.at = c.requests[0].at
		}
		c.requests = slices.Insert(slices.Clone(c.requests), c.from(r.at+1), r)
	}
	return c
}

func (c naiveList) minus(r naiveRequest, refund int, now int64, l store.Limit) naiveCounter {
	c.requests = slices.Clone(c.requests)
	if l.Window() == 0 {
		c.requests = slices.DeleteFunc(c.requests, func(q naiveRequest) bool { return q.id == r.id })
		return c
	}
	if !slices.Contains(c.charged, r.id) || r.at+l.Window().Microseconds() <= now {
		return c
	}
	forgiven := min(refund, c.debt)
	c.debt, refund = c.debt-forgiven, refund-forgiven
	// It comes off the requests of its own instant or else the next, and then off earlier ones.
	end := c.from(r.at)
	if end < len(c.requests) {
		end = c.from(c.requests[end].at + 1)
	}
	for i := end - 1; i >= 0 && refund > 0; i-- {
		taken := min(refund, c.requests[i].cost)
		if refund, c.requests[i].cost = refund-taken, c.requests[i].cost-taken; c.requests[i].cost == 0 {
			c.requests = slices.Delete(c.requests, i, i+1)
		}
	}
	return c
}

// A naiveBucket is a token bucket or a leaky one, in exact fractions.
type naiveBucket struct {
	level   *big.Rat // tokens used, or turns given, as of written
	written int64
	limit   store.Limit // as of written
	turns   []int       // the ids of the requests since it was whole
}

// drained returns how much l refills in so many microseconds.
func drained(l store.Limit, elapsed int64) *big.Rat {
	return new(big.Rat).Mul(rat(l.Count()), big.NewRat(elapsed, l.Window().Microseconds()))
}

func lessOrZero(a, b *big.Rat) *big.Rat {
	if a.Cmp(b) <= 0 {
		return rat(0)
	}
	return new(big.Rat).Sub(a, b)
}

func least(a, b *big.Rat) *big.Rat { return slices.MinFunc([]*big.Rat{a, b}, (*big.Rat).Cmp) }

func (c naiveBucket) used() *big.Rat { return c.level }

func (c naiveBucket) at(now int64, l store.Limit) naiveCounter {
	level := lessOrZero(c.level, drained(l, now-c.written))
	if whole(level) || whole(lessOrZero(c.level, drained(c.limit, now-c.written))) {
		return naiveBucket{rat(0), now, l, nil}
	}
	return naiveBucket{level, now, l, c.turns}
}

func (c naiveBucket) plus(r naiveRequest, l store.Limit) naiveCounter {
	most := rat(l.Capacity() + store.MaxDebtWindows*l.Count())
	c.level = new(big.Rat).Add(c.level, least(rat(r.cost), lessOrZero(most, c.level)))
	if r.cost > 0 {
		c.turns = append(slices.Clone(c.turns), r.id)
	}
	return c
}

func (c naiveBucket) minus(r naiveRequest, refund int, now int64, l store.Limit) naiveCounter {
	switch i := slices.Index(c.turns, r.id); {
	case i < 0:
	case l.Algorithm() == store.AlgTokenBucket:
		c.level = lessOrZero(c.level, least(rat(refund), lessOrZero(rat(r.cost), drained(l, now-r.at))))
	case refund == r.cost && i == len(c.turns)-1:
		c.level, c.turns = lessOrZero(c.level, rat(refund)), c.turns[:i]
	}
	return c
}
