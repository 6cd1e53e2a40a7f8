package overload

import (
	"cmp"
	"container/list"
	"math"
	"slices"
)

const maxLevels = 256 // further ranks share a neighbour's

// A rank orders requests: by priority, and then by how light their client is.
type rank struct{ priority, lightness int }

func (a rank) compare(b rank) int {
	return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.lightness, b.lightness))
}

// A level is the requests of one rank.
type level struct {
	rank
	waiters list.List // the oldest is in front
	arrived int       // since the last review

	fits           bool // a review has found that it is not over
	over           bool // with the levels above, it asks for more than there is
	overSince      seconds
	demand, supply float64 // since then
}

// A waiter is a request that is held until it gets a seat or is shed.
type waiter struct {
	seat     *seat
	priority int
	level    *level // nil once it is answered
	place    *list.Element
	admitted bool
	answered chan struct{}
}

// A queue holds the requests that are over the limit. A burst waits in it and is
// served. Only a level that has asked for too much for a whole grace period is
// shed at once, along with all below it.
type queue struct {
	levels   []*level // the highest first
	waiting  int
	arrived  int // since the last review
	shedding bool
	cut      rank // the highest that is shed
}

// arrive counts a request, and returns its level.
func (q *queue) arrive(r rank) *level {
	i, found := slices.BinarySearchFunc(q.levels, r, func(l *level, r rank) int { return r.compare(l.rank) })
	if !found && len(q.levels) < maxLevels {
		q.levels = slices.Insert(q.levels, i, &level{rank: r})
	}
	l := q.levels[min(i, len(q.levels)-1)]
	l.arrived++
	q.arrived++
	return l
}

// over reports whether the levels together ask for more than there is.
func (q *queue) over() bool {
	return slices.ContainsFunc(q.levels, func(l *level) bool { return l.over })
}

func (q *queue) sheds(l *level) bool { return q.shedding && l.compare(q.cut) <= 0 }

// outranked reports whether a higher level is being shed, so that waiting is hopeless.
func (q *queue) outranked(r rank) bool { return q.shedding && r.compare(q.cut) < 0 }

func (q *queue) add(l *level, w *waiter) {
	w.level, w.place = l, l.waiters.PushBack(w)
	q.waiting++
}

func (q *queue) remove(w *waiter) {
	w.level.waiters.Remove(w.place)
	w.level = nil
	q.waiting--
}

// next returns the waiter that gets the next seat. Where not all may get one, the
// newest goes first, so that those which are served have hardly waited.
func (q *queue) next() *waiter {
	l := q.levels[slices.IndexFunc(q.levels, func(l *level) bool { return l.waiters.Len() > 0 })]
	if l.fits {
		return l.waiters.Front().Value.(*waiter)
	}
	return l.waiters.Back().Value.(*waiter)
}

// expire calls shed, which must remove it, for each waiter that came before its level's time.
func (q *queue) expire(ifShed, otherwise seconds, shed func(*waiter)) {
	for _, l := range q.levels {
		before := otherwise
		if q.sheds(l) {
			before = ifShed
		}
		for l.waiters.Len() > 0 {
			w := l.waiters.Front().Value.(*waiter)
			if w.seat.began > before {
				break
			}
			shed(w)
		}
	}
}

// review decides which levels are shed. supply is how many requests could have been
// served since the last review, which was at from. A level that has been over since
// lasting has had its grace.
func (q *queue) review(supply float64, from, lasting seconds) {
	q.levels = slices.DeleteFunc(q.levels, func(l *level) bool { return l.arrived == 0 && l.waiters.Len() == 0 })
	q.shedding, q.arrived = false, 0
	demand := 0.0
	for _, l := range q.levels {
		demand, l.arrived = demand+float64(l.arrived), 0
		if !l.over {
			l.overSince, l.demand, l.supply = from, 0, 0
		}
		l.over = demand > supply || l.over && demand > 0.9*supply
		l.fits = !l.over
		l.demand, l.supply = l.demand+demand, l.supply+supply
		noChance := l.demand > l.supply+4*math.Sqrt(l.supply)
		if l.over && l.overSince <= lasting && noChance && !q.shedding {
			q.shedding, q.cut = true, l.rank
		}
	}
}

// skip takes the place of a review, for a span that says nothing of the capacity.
func (q *queue) skip(span seconds) {
	q.arrived = 0
	for _, l := range q.levels {
		if l.arrived = 0; !q.sheds(l) {
			l.overSince += span
		}
	}
}
