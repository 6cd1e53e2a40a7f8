package storetest

import (
	"slices"
	"time"

	"github.com/weir/weir/store"
)

func unsettledChecks() []check {
	return slices.Concat(
		forEach(timed, "what would fit but for Provisional cost is Unsettled", func(s *scene, k kind) {
			c := banning(s, 10, s.charge(k.limit(2, long)))
			s.take(c).passes()
			estimate := s.take(provisional(c)).passes()
			for _, a := range []answer{s.take(c), s.peek(c)} {
				a.unsettled().leaves(0).expect(a.RetryAfter == store.BusyHint, "RetryAfter BusyHint")
			}
			estimate.settle(1)
			s.take(c).banned(10)
		}),
		forEach(quotas, "what would not fit anyway is Exceeded", func(s *scene, k kind) {
			c := s.charge(k.limit(2, long))
			s.take(c).passes()
			s.take(provisional(c)).passes()
			s.take(costing(2, c)).exceeded()
		}),
		exactly(forEach(quotas, "Unsettled waits no longer than the limit would", func(s *scene, k kind) {
			c := provisional(s.per(k, 1, 0.25))
			s.take(c).passes()
			s.take(c).unsettled().retryIn(0.25)
		})),
		exactly(forEach(quotas, "cost that is never settled lapses on a busy counter", func(s *scene, k kind) {
			for _, offset := range []time.Duration{0, store.UnsettledFor - time.Microsecond} {
				c := provisional(ofKey(offset.String(), s.charge(k.limit(10, long))))
				busy := s.take(c).passes()
				s.wait(offset)
				abandoned := s.take(costing(5, c)).passes()
				for elapsed := time.Duration(0); elapsed < 2*store.UnsettledFor; elapsed += store.UnsettledFor / 4 {
					if elapsed <= store.UnsettledFor {
						s.peek(costing(6, c)).unsettled()
					}
					next := s.take(c).passes()
					busy.settle(0)
					busy = next
					s.wait(store.UnsettledFor / 4)
				}
				s.peek(costing(6, c)).exceeded()
				abandoned.settle(5) // too late to touch what is pending now
				s.peek(costing(5, c)).unsettled()
			}
		})),
		[]check{{name: "an unknown op or algorithm is an error", run: func(s *scene) {
			c := s.charge(store.FixedWindow(1, long))
			if s.store.Apply(s.ctx, 99, []store.Charge{c}) == nil {
				s.failf("Apply carried out op 99")
			}
			if s.store.Apply(s.ctx, store.Take, []store.Charge{c, s.charge(store.Limit{})}) == nil {
				s.failf("Apply took a charge on the zero Limit")
			}
			s.take(c).passes()
		}}},
	)
}
