package calendar

import (
	"hash/maphash"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// The cache holds up to 131,072 schedules, in 13 MiB when it is full. What it holds
// is a function of the key alone, so every limiter in the process can share it.
const (
	sets = 1 << 15
	ways = 4
)

var (
	cache [sets][ways]atomic.Pointer[cached]
	seed  = maphash.MakeSeed()
)

// A cacheKey goes by a zone's name, since a program may load its Location anew each time.
type cacheKey struct {
	unit   Unit
	anchor int64
	zone   string
	offset int // of a zone that has no name
}

type cached struct {
	cacheKey
	location *time.Location
	periods  Periods
}

// isFor tells apart zones of one name, such as the CET that has summer time and the one that is fixed.
func (c *cached) isFor(key cacheKey, anchor time.Time, now int64) bool {
	if c.cacheKey != key || c.location == anchor.Location() {
		return c.cacheKey == key
	}
	ours, theirs := time.UnixMicro(now).In(c.location), time.UnixMicro(now).In(anchor.Location())
	_, ourChange := ours.ZoneBounds()
	_, theirChange := theirs.ZoneBounds()
	return ourChange.Equal(theirChange) && offsetAt(ours) == offsetAt(theirs) && offsetAt(anchor.In(c.location)) == offsetAt(anchor)
}

func offsetAt(t time.Time) int {
	_, offset := t.Zone()
	return offset
}

// Around returns the period that holds now, between its neighbours. The result must
// not be changed. The dates are worked out once for each anchor and period.
func Around(unit Unit, anchor time.Time, now int64) *Periods {
	key := cacheKey{unit: unit, anchor: anchor.UnixMicro(), zone: anchor.Location().String()}
	if key.zone == "" {
		key.offset = offsetAt(anchor)
	}
	set := &cache[maphash.Comparable(seed, key)%sets]
	way := -1
	for i := range set {
		c := set[i].Load()
		if c != nil && !c.isFor(key, anchor, now) {
			continue
		}
		if c != nil && c.periods.holds(now) {
			return &c.periods
		}
		way = i
		break
	}
	if way < 0 {
		way = rand.IntN(ways)
	}
	s := scheduleOf(unit, anchor)
	c := &cached{key, anchor.Location(), s.around(now)}
	set[way].Store(c)
	return &c.periods
}
