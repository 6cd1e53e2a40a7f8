package adaptertest

import (
	"sync"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
)

var shedRows = []row{
	{"a shed request is 503, and the top priority is served", fakeTime, func(s *scene) {
		pool := make(chan bool, 2)
		s.Handler = func(*Exchange) {
			pool <- true
			time.Sleep(50 * time.Millisecond)
			<-pool
		}
		priority := func(r keyfunc.Request) int { return len(r.HTTP().Header.Get("X-Urgent")) }
		s.limit(overload.Rule("load", overload.WithPriority(priority)), byIP(core.PerHour(1000)))
		var requests sync.WaitGroup
		for range 400 {
			requests.Go(func() { s.send(hello, "X-Urgent", "1") })
			time.Sleep(8 * time.Millisecond)
		}
		requests.Go(func() { s.send(hello, "X-Urgent", "11").is(200) })
		s.send(hello).isProblem(503, retryAfter, "1", limitHeader, "")
		requests.Wait()
		stats := s.limiter.Stats().Rules
		s.equal("in flight", stats[0].Load.InFlight, 0)
		s.ran(int(stats[1].Allowed))
	}},
	{"an overload rule learns the end of a request that panics", anyTime, func(s *scene) {
		s.Handler = func(*Exchange) {
			s.equal("in flight", s.limiter.Stats().Rules[0].Load.InFlight, 1)
			panic("no")
		}
		s.limit(overload.Rule("load"))
		func() {
			defer func() { _ = recover() }()
			s.send(hello)
		}()
		s.ran(1)
		s.equal("in flight", s.limiter.Stats().Rules[0].Load.InFlight, 0)
	}},
}
