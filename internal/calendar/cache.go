package calendar

import (
	"hash/maphash"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// The cache holds up to 131,072 schedules, in 9 MiB when it is full. What it holds
// is a function of the key alone, so every limiter in the process can share it.
const (
	sets = 1 << 15
	ways = 4
)

var (
	cache [sets][ways]atomic.Pointer[cached]
	seed  = maphash.MakeSeed()
)

type cacheKey struct {
	unit   Unit
	anchor int64
	zone   *time.Location
}

type cached struct {
	cacheKey
	periods Periods
}

// Around returns the period that holds now, between its neighbours. The result must
// not be changed. The dates are worked out once for each anchor and period.
func Around(unit Unit, anchor time.Time, now int64) *Periods {
	key := cacheKey{unit, anchor.UnixMicro(), anchor.Location()}
	set := &cache[maphash.Comparable(seed, key)%sets]
	way := -1
	for i := range set {
		c := set[i].Load()
		if c != nil && c.cacheKey == key && c.periods.holds(now) {
			return &c.periods
		}
		if c == nil || c.cacheKey == key {
			way = i
			break
		}
	}
	if way < 0 {
		way = rand.IntN(ways)
	}
	s := scheduleOf(unit, anchor)
	c := &cached{key, s.around(now)}
	set[way].Store(c)
	return &c.periods
}
