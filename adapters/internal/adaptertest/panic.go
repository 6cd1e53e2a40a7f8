package adaptertest

import (
	"net/http"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// panicRows have one of the user's functions panic while the only slot is held.
var panicRows = []row{
	{"a panic in Settle frees the slot", anyTime, func(s *scene) {
		s.panicsOnce(func(boom func()) core.Rule {
			return settling(9, func(core.Outcome) int { boom(); return 1 })
		})
		s.send(hello).is(200)
	}},
	{"a panic in Settle, once an error is rendered, frees the slot", fakeTime, func(s *scene) {
		s.panicsOnce(func(boom func()) core.Rule {
			s.Handler = func(x *Exchange) { x.Fail(http.StatusOK) }
			s.recovered = s.framework.SettlesLate
			return settling(9, func(core.Outcome) int { boom(); return 1 })
		})
		time.Sleep(time.Second) // the outer policy never learns the status, and gives up
		synctest.Wait()
		s.send(hello).is(200)
	}},
	{"a panic in an inner key function frees the slot", anyTime, func(s *scene) {
		s.panicsOnce(func(boom func()) core.Rule {
			return core.By("key", func(keyfunc.Request) string { boom(); return "ann" }, core.PerMinute(9))
		})
		s.send(hello).is(200)
	}},
	{"a panic in a header function frees the slot", anyTime, func(s *scene) {
		s.panicsOnce(func(boom func()) core.Rule {
			s.HeaderFunc = func(_ http.Header, standings []core.Standing) {
				if standings[0].Rule == "ip" {
					boom()
				}
			}
			return byIP(core.PerMinute(9))
		})
		s.send(hello).is(200)
	}},
	{"a panic in the refusal handler of a timeout frees the slot", fakeTime, func(s *scene) {
		s.panicsOnce(func(boom func()) core.Rule {
			s.OnRefusal = func(http.ResponseWriter, int, core.Decision) { boom() }
			s.Handler = func(x *Exchange) {
				if s.served.Load() == 1 {
					<-x.R.Context().Done()
				}
			}
			return breaker(time.Second)
		})
		s.send(hello).is(200)
	}},
}

// panicsOnce stacks a rule inside Concurrent(1). Its boom panics in the first request.
func (s *scene) panicsOnce(inner func(boom func()) core.Rule) {
	armed := false
	rule := inner(func() {
		if armed {
			panic("boom")
		}
	})
	rule.Limits = append(rule.Limits, core.Concurrent(1))
	s.stack(s.limiter.Policy(core.Global("slots", core.Concurrent(1))), s.limiter.Policy(rule))
	func() {
		armed = true
		defer func() {
			s.equal("panic", recover(), map[bool]any{false: "boom", true: nil}[s.recovered])
			armed = false
		}()
		s.send(hello)
	}()
}
