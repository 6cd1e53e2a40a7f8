package storetest

import (
	"slices"
	"time"

	"github.com/weir/weir/store"
)

// banning returns c as a charge whose excess starts a ban.
func banning(s *scene, length ticks, c store.Charge) store.Charge {
	c.Ban, c.StartsBan = s.span(length), true
	return c
}

func provisional(c store.Charge) store.Charge {
	c.Provisional = true
	return c
}

func banChecks() []check {
	return slices.Concat(
		forEach(timed, "an excess starts a ban that retrying does not lengthen", func(s *scene, k kind) {
			c := banning(s, 6, s.per(k, 1, 2))
			s.take(c).passes()
			s.take(c).banned(6).retryIn(6).wholeIn(6)
			s.at(1)
			s.take(c).banned(5).retryIn(5)
			s.at(4)
			s.peek(c).banned(2).retryIn(2).wholeIn(2)
			s.justBefore(6)
			s.take(c).refused(store.Banned)
			s.at(6)
			s.take(c).passes()
		}),
		forEach(quotas, "RetryAfter outlasts a short ban", func(s *scene, k kind) {
			c := banning(s, 2, s.per(k, 1, 10))
			s.take(c).passes()
			s.take(c).banned(2).retryIn(10).wholeIn(10)
			s.at(2)
			s.peek(c).exceeded().retryIn(8)
		}),
		forEach(quotas, "only settled cost starts a ban", func(s *scene, k kind) {
			c := provisional(banning(s, 10, s.charge(k.limit(2, long))))
			first, second := s.take(c).passes(), s.take(c).passes()
			s.take(c).unsettled()
			first.settle(1)
			s.take(c).unsettled()
			second.settle(0)
			s.take(c).passes().settle(1)
			s.take(c).banned(10)
		}),
		[]check{
			{name: "ban/is not started by Peek, Never, or without StartsBan", run: func(s *scene) {
				c := banning(s, 10, s.charge(store.SlidingWindow(1, long)))
				s.take(c).passes()
				s.peek(c).exceeded()
				s.take(costing(2, c)).refused(store.Never)
				c.StartsBan = false
				s.take(c).exceeded()
				s.take(c).exceeded()
			}},
			{name: "ban/is not started by another rule's excess", run: func(s *scene) {
				c, tight := banning(s, 10, s.charge(store.SlidingWindow(5, long))), ofRule("tight", s.charge(store.FixedWindow(1, long)))
				s.take(tight).passes()
				s.apply(store.Take, c, tight)[0].fits()
				s.take(c).passes()
			}},
			{name: "ban/covers one rule and key under any limit", run: func(s *scene) {
				c := banning(s, 10, s.charge(store.Unlimited()))
				s.apply(store.Ban, c)
				s.take(c).banned(10).retryIn(10)
				for _, k := range all {
					c.Limit = k.limit(5, long)
					s.take(c).banned(10).retryIn(10)
					s.take(ofKey("other", c)).passes()
					s.take(ofRule("other", c)).passes()
				}
			}},
			{name: "ban/refuses the whole decision, and is checked only if asked for", run: func(s *scene) {
				unchecked := s.charge(store.SlidingWindow(5, long))
				c, other := banning(s, 10, unchecked), ofRule("other", unchecked)
				s.apply(store.Ban, c)
				both := s.apply(store.Take, other, c)
				both[0].fits()
				both[1].banned(10)
				s.take(other).passes().leaves(4)
				s.take(unchecked).passes().leaves(4)
			}},
			{name: "ban/Never comes before Banned", run: func(s *scene) {
				c := banning(s, 10, s.charge(store.SlidingWindow(5, long)))
				s.apply(store.Ban, c)
				s.take(costing(6, c)).refused(store.Never).leaves(0)
			}},
			{name: "ban/the Ban op keeps the later end", run: func(s *scene) {
				c := s.charge(store.SlidingWindow(5, long))
				for _, step := range []struct{ length, left ticks }{{10, 10}, {4, 10}, {20, 20}} {
					a := s.apply(store.Ban, banning(s, step.length, c))[0]
					a.expect(a.Result == store.Result{}, "no Result")
					s.take(banning(s, 1, c)).banned(step.left)
				}
			}},
			{name: "ban/is rounded up to microseconds", exact: true, run: func(s *scene) {
				c := s.charge(store.SlidingWindow(5, long))
				c.Ban = time.Nanosecond
				s.apply(store.Ban, c)
				s.take(c).banned(1e-6)
				s.wait(time.Microsecond)
				s.take(c).passes()
			}},
		},
	)
}
