package overload_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// simulate runs a test on fake time, beside the others.
func simulate(t *testing.T, name string, test func(*testing.T, *service)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, func(t *testing.T) { test(t, newService(t)) })
	})
}

func atLeast(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(got >= want) {
		t.Errorf("%s: got %.3f, want at least %.3f", what, got, want)
	}
}

func within(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if got > want {
		t.Errorf("%s: got %v, want at most %v", what, got, want)
	}
}

func noneShed(t *testing.T, rs results) {
	t.Helper()
	if shed := rs.shed(); len(shed) > 0 {
		t.Errorf("%d of %d were shed, among them one sent at %v", len(shed), len(rs), shed[0].sent)
	}
}

func TestASurgeOnAPool(t *testing.T) {
	for _, c := range []struct {
		size   int
		takes  time.Duration
		varies bool
		calm   float64 // seconds before the surge
	}{{3, 12 * ms, false, 4}, {12, 50 * ms, false, 0}, {12, 40 * ms, true, 4}, {30, 120 * ms, false, 4}, {20, 60 * ms, true, 0}} {
		simulate(t, fmt.Sprintf("%+v", c), func(t *testing.T, s *service) {
			draw, unloaded := s.steady, c.takes
			if c.varies {
				draw, unloaded = s.exponential, c.takes*46/10 // its p99
			}
			work, capacity := pool(c.size, func() time.Duration { return draw(c.takes) }), float64(c.size)/c.takes.Seconds()
			s.offer(time.Duration(c.calm)*time.Second, flow{perSecond: capacity / 2, work: work})
			s.offer(15*time.Second, flow{perSecond: 2.5 * capacity, work: work}, flow{perSecond: capacity / 2, work: work, priority: 1})
			during := s.load()
			s.offer(6*time.Second, flow{perSecond: 0.7 * capacity, work: work})
			rs, end := s.finish(), c.calm+15

			atLeast(t, "served, of capacity", float64(len(rs.between(c.calm, end).served()))/15/capacity, 0.9)
			atLeast(t, "top priority served", rs.where(func(r result) bool { return r.priority == 1 }).shareServed(), 0.99)
			within(t, "p99 from the third second", rs.between(c.calm+2, end).served().p99(), 5*unloaded)
			within(t, "p99 of a refusal", rs.between(c.calm+5, end).shed().p99(), 2*unloaded)
			noneShed(t, rs.between(end+3, end+6))
			if !during.Shedding || during.Limit < c.size/2 || during.Limit > 5*c.size {
				t.Errorf("during the surge, the load was %+v", during)
			}
			if after := s.load(); after.Shedding || after.Shed[0]+after.Shed[1] != uint64(len(rs.shed())) {
				t.Errorf("after the surge, the load is %+v; %d were shed", after, len(rs.shed()))
			}
			if log := s.log.String(); strings.Count(log, "overloaded; shedding") != 1 || strings.Count(log, "no longer overloaded") != 1 {
				t.Errorf("want one line for the start and one for the end, got\n%s", log)
			}
		})
	}
}

// With one connection, or one core, even the first limit that is tried has a queue.
func TestASurgeOnTheSmallestPool(t *testing.T) {
	for i := range uint64(4) {
		simulate(t, "", func(t *testing.T, s *service) {
			s.rng = rand.New(rand.NewPCG(i, 9))
			work := pool(1, func() time.Duration { return s.steady(4 * ms) })
			s.offer(3*time.Second, flow{perSecond: 125, work: work})
			s.offer(6*time.Second, flow{perSecond: 675, work: work}, flow{perSecond: 75, work: work, priority: 1})
			served := s.finish().between(5, 9).served()
			atLeast(t, "served, of capacity", float64(len(served))/4/250, 0.9)
			within(t, "p99 from the third second", served.p99(), 5*4*ms)
		})
	}
}

func TestTheBaselineHoldsThroughALongIncident(t *testing.T) {
	simulate(t, "", func(t *testing.T, s *service) {
		s.offer(10*time.Minute, flow{perSecond: 60, work: pool(4, func() time.Duration { return s.exponential(200 * ms) })})
		rs := s.finish()
		within(t, "p99 in the last minutes", rs.between(480, 600).served().p99(), 2*920*ms)
		atLeast(t, "served in them, of capacity", float64(len(rs.between(480, 600).served()))/120/20, 0.9)
	})
}

func TestAPoolThatSlowsAndRecovers(t *testing.T) {
	simulate(t, "", func(t *testing.T, s *service) {
		query := func(mean time.Duration) time.Duration {
			if since := time.Since(s.born); since > 4*time.Second && since < 24*time.Second {
				mean *= 4
			}
			return s.steady(mean)
		}
		work := pool(12, func() time.Duration { return query(15 * ms) }) // 800 a second, and then 200
		s.offer(30*time.Second, flow{perSecond: 100, work: work, route: "/page", priority: 1}, flow{perSecond: 500, work: work, route: "/batch"},
			flow{perSecond: 300, work: sleep(ms), route: "/cached", priority: 1})
		rs := s.finish()
		atLeast(t, "served, of capacity", float64(len(rs.between(4, 24).served().where(func(r result) bool { return r.route != "/cached" })))/20/200, 0.9)
		atLeast(t, "top priority served", rs.where(func(r result) bool { return r.priority == 1 }).shareServed(), 0.99)
		within(t, "p99 from the third second", rs.between(6, 24).served().p99(), 5*60*ms)
		noneShed(t, rs.between(27, 30))
	})
}

func TestSlowerForGoodIsNotThrottledForEver(t *testing.T) {
	simulate(t, "times that vary", func(t *testing.T, s *service) {
		s.offer(2*time.Second, flow{perSecond: 400, work: func() { time.Sleep(s.exponential(80 * ms)) }})
		s.offer(16*time.Second, flow{perSecond: 400, work: func() { time.Sleep(s.exponential(240 * ms)) }})
		noneShed(t, s.finish().between(12, 18))
	})
	simulate(t, "after an overload", func(t *testing.T, s *service) {
		s.offer(8*time.Second, flow{perSecond: 600, work: pool(4, func() time.Duration { return s.steady(20 * ms) })})
		s.offer(15*time.Second, flow{perSecond: 600, work: func() { time.Sleep(s.steady(120 * ms)) }})
		if noneShed(t, s.finish().between(12, 23)); s.load().Limit != 0 {
			t.Errorf("a limit is still in force: %+v", s.load())
		}
	})
}

func TestWhoIsShed(t *testing.T) {
	surge := func(s *service, flows ...flow) (shares []float64) {
		work := pool(10, func() time.Duration { return s.steady(20 * ms) }) // 500 a second
		for i := range flows {
			flows[i].work = work
		}
		s.offer(12*time.Second, flows...)
		rs := s.finish().between(2, 12)
		for _, f := range flows {
			shares = append(shares, rs.where(func(r result) bool { return r.priority == f.priority && r.key == f.key }).shareServed())
		}
		return shares
	}
	simulate(t, "a low priority, entirely", func(t *testing.T, s *service) {
		shares := surge(s, flow{perSecond: 300, priority: 7}, flow{perSecond: 700}, flow{perSecond: 500, priority: -3})
		atLeast(t, "the top served", shares[0], 0.999)
		atLeast(t, "the middle served", shares[1], 0.2)
		atLeast(t, "the bottom shed", 1-shares[2], 0.97)
	})
	simulate(t, "the heaviest client of a priority", func(t *testing.T, s *service) {
		flows := []flow{{perSecond: 1000, key: "heavy"}, {perSecond: 100, key: "heavy but important", priority: 1}, {perSecond: 100, key: "busy"}}
		for i := range 40 {
			flows = append(flows, flow{perSecond: 4, key: strconv.Itoa(i)})
		}
		for i, share := range surge(s, flows...)[1:] {
			atLeast(t, "served of "+flows[i+1].key, share, 0.99)
		}
	})
	simulate(t, "counts are bounded, whatever the priorities", func(t *testing.T, s *service) {
		work, rng := pool(4, func() time.Duration { return 20 * ms }), rand.New(rand.NewPCG(3, 4))
		for range 10_000 {
			s.burst(1, flow{work: work, priority: int(rng.Uint64())})
			time.Sleep(ms / 2)
		}
		shed, counted := len(s.finish().shed()), 0
		for _, n := range s.load().Shed {
			counted += int(n)
		}
		if len(s.load().Shed) != 16 || counted != shed {
			t.Errorf("%d were shed, and the counts are %v", shed, s.load().Shed)
		}
	})
}

func TestStreamsDoNotTakeThePoolsShare(t *testing.T) {
	simulate(t, "", func(t *testing.T, s *service) {
		streams := flow{perSecond: 20, work: sleep(time.Minute), route: "/events", priority: 1}
		work := pool(10, func() time.Duration { return s.steady(20 * ms) })
		s.burst(1000, streams)
		s.offer(3*time.Second, streams, flow{perSecond: 250, work: work})
		s.offer(15*time.Second, streams, flow{perSecond: 1500, work: work})
		rs := s.finish().where(func(r result) bool { return r.route == "" })
		atLeast(t, "served, of capacity", float64(len(rs.between(3, 18).served()))/15/500, 0.9)
		within(t, "p99 from the third second", rs.between(5, 18).served().p99(), 100*ms)
	})
}

func TestCallersThatWaitForEachAnswer(t *testing.T) {
	simulate(t, "", func(t *testing.T, s *service) {
		work := pool(5, func() time.Duration { return s.steady(20 * ms) })
		for range 500 {
			s.calls.Go(func() {
				for time.Since(s.born) < 15*time.Second {
					s.send(flow{work: work})
					time.Sleep(s.exponential(500 * ms))
				}
			})
		}
		rs := s.finish().between(5, 15).served()
		atLeast(t, "served, of capacity", float64(len(rs))/10/250, 0.9)
		within(t, "p99", rs.p99(), 100*ms)
	})
}
