package storetest

import (
	"math"
	"slices"

	"github.com/weir/weir/store"
)

// late.settles a request that was served without the store, and returns it as a taken charge.
func (s *scene) served(cost int, age ticks, c store.Charge) answer {
	c.Cost, c.Final, c.Age = 0, cost, s.span(age)
	a := s.apply(store.Settle, c)[0]
	a.Cost, a.Age = cost, 0
	return a.expect(a.Receipt != 0, "a Receipt")
}

func lateChecks() []check {
	return slices.Concat(
		exactly(forEach(timed, "a late charge counts, and can be given back", func(s *scene, k kind) {
			c := s.charge(k.limit(5, long))
			first := s.take(c).passes()
			first.expect(first.Receipt != 0, "a Receipt")
			late := s.served(3, 2, c)
			s.peek(c).fits().leaves(1)
			late.settle(0)
			s.peek(c).fits().leaves(4)
		})),
		forEach(timed, "a late excess is debt, and starts no ban", func(s *scene, k kind) {
			c := banning(s, 100, s.per(k, 2, 4))
			s.served(6, 0, c)
			s.peek(c).refused(k.full()).wholeIn(12)
			s.served(math.MaxInt, 0, c)
			s.peek(c).refused(k.full()).wholeIn(4 * (1 + store.MaxDebtWindows))
		}),
		forEach(windows, "a late charge leaves a window after it was served", func(s *scene, k kind) {
			c := s.per(k, 2, 10)
			s.served(2, 10, c)
			s.peek(c).fits().leaves(2)
			s.served(2, 6, c)
			s.take(c).exceeded().retryIn(4).wholeIn(4)
		}),
		forEach(sliding, "late charges take their places among the others", func(s *scene, k kind) {
			c := s.per(k, 4, 10)
			s.take(c).passes()
			s.served(1, 3, c)
			gone := s.served(1, 12, c)
			s.served(1, 7, c)
			s.served(1, 5, c)
			gone.settle(0)
			for i, wait := range []ticks{3, 5, 7, 10} {
				s.peek(costing(i+1, c)).exceeded().retryIn(wait)
			}
		}),
		forEach(windows, "a late charge that became debt is refunded", func(s *scene, k kind) {
			c := s.charge(k.limit(3, long))
			s.take(c).passes()
			first := s.take(costing(2, c)).passes()
			s.at(1)
			second := s.served(2, 0, c)
			first.settle(0)
			second.settle(0)
			s.peek(c).fits().leaves(2)
		}),
		[]check{
			{name: "fixed window/a late charge goes into the running window", run: func(s *scene) {
				c := s.per(fixedWindow, 3, 10)
				s.take(c).passes()
				s.served(2, 25, c)
				s.take(c).exceeded().retryIn(10)
			}},
			{name: "token bucket/a late charge is made now", run: func(s *scene) {
				c := s.per(tokenBucket, 2, 10)
				s.served(2, 8, c)
				s.take(c).exceeded().retryIn(5)
			}},
		},
	)
}
