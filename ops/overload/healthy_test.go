package overload_test

import (
	"fmt"
	"testing"
	"time"
)

func TestAHealthyServiceShedsNothing(t *testing.T) {
	const minute = time.Minute
	cases := map[string]func(*service){
		"a cold start on slow work": func(s *service) {
			s.offer(10*time.Second, flow{perSecond: 500, work: func() { time.Sleep(s.exponential(time.Second)) }})
		},
		"times with a long tail": func(s *service) {
			s.offer(minute, flow{perSecond: 150, work: func() { time.Sleep(s.longTailed(40 * ms)) }})
		},
		"a pool at 85%": func(s *service) {
			s.offer(minute, flow{perSecond: 170, work: pool(8, func() time.Duration { return s.exponential(40 * ms) })})
		},
		"bursts that a pool absorbs": func(s *service) {
			f := flow{perSecond: 200, work: pool(10, func() time.Duration { return s.steady(10 * ms) })}
			for range 2 {
				s.burst(600, f)
				s.offer(3*time.Second, f)
				s.offer(300*ms, flow{perSecond: 3000, work: f.work})
				s.offer(3*time.Second, f)
			}
		},
		"twenty times the traffic, and room for it": func(s *service) {
			s.offer(3*time.Second, flow{perSecond: 100, work: sleep(50 * ms)})
			s.offer(3*time.Second, flow{perSecond: 2000, work: sleep(50 * ms)})
		},
		"bursts of work that varies": func(s *service) {
			f := flow{perSecond: 50, work: func() { time.Sleep(s.longTailed(400 * ms)) }}
			for range 3 {
				s.burst(1000, f)
				s.offer(10*time.Second, f)
			}
		},
		"a cold burst of 1ms and 1s work": func(s *service) {
			quick, slow := flow{perSecond: 200, work: sleep(ms)}, flow{perSecond: 200, work: sleep(time.Second)}
			s.burst(300, quick)
			s.burst(300, slow)
			s.offer(10*time.Second, quick, slow)
		},
		"100ms work that becomes 800ms, and has room": func(s *service) {
			s.offer(5*time.Second, flow{perSecond: 200, work: sleep(100 * ms)})
			s.offer(30*time.Second, flow{perSecond: 200, work: func() { time.Sleep(s.steady(800 * ms)) }})
		},
		"a burst of streams just after a hiccup": func(s *service) {
			s.offer(time.Second, flow{perSecond: 500, work: sleep(ms)})
			s.burst(50, flow{work: sleep(20 * ms)})
			time.Sleep(25 * ms)
			s.burst(2000, flow{work: sleep(minute)})
			s.offer(5*time.Second, flow{perSecond: 500, work: sleep(ms)})
		},
	}
	for _, slower := range []time.Duration{15 * ms, 40 * ms, 200 * ms, 400 * ms, 3 * time.Second} {
		cases[fmt.Sprint("5ms work that becomes ", slower, ", and has room")] = func(s *service) {
			s.offer(3*time.Second, flow{perSecond: 400, work: sleep(5 * ms)})
			s.offer(15*time.Second, flow{perSecond: 400, work: func() { time.Sleep(s.steady(slower)) }})
		}
	}
	for _, routes := range [][3]string{{}, {"/quick", "/slow", "/stream"}} {
		for _, slow := range []float64{5, 100, 500} {
			cases[fmt.Sprintf("1ms, %v a second of 1s, and streams, on routes %q", slow, routes)] = func(s *service) {
				quick := flow{perSecond: 300, work: sleep(ms), route: routes[0]}
				s.offer(2*time.Second, quick)
				s.offer(12*time.Second, quick, flow{perSecond: slow, work: sleep(time.Second), route: routes[1]},
					flow{perSecond: 50, work: func() { time.Sleep(s.exponential(20 * time.Second)) }, route: routes[2]})
			}
		}
	}
	for name, offer := range cases {
		simulate(t, name, func(t *testing.T, s *service) {
			offer(s)
			if noneShed(t, s.finish()); s.log.Len() > 0 {
				t.Errorf("it logged %s", &s.log)
			}
		})
	}
}
