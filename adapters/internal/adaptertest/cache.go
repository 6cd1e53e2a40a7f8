package adaptertest

import (
	"io"
	"net/http"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func cacheable(h http.Header) {
	h.Set("Cache-Control", "public, max-age=600")
	h.Set("CDN-Cache-Control", "max-age=600")
	h.Set("Surrogate-Control", "max-age=600")
	h.Set("Expires", "Fri, 31 Dec 9999 23:59:59 GMT")
}

func (r reply) isUncached() {
	r.t.Helper()
	r.is(r.status, "Cache-Control", "no-store", "CDN-Cache-Control", "", "Surrogate-Control", "", "Expires", "")
}

// behindCacheable puts middleware in front that lets caches keep every response.
func (s *scene) behindCacheable() {
	next := s.server
	s.server = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cacheable(w.Header())
		next.ServeHTTP(w, r)
	})
}

var cacheRows = []row{
	{"a cache keeps a page and not a 429", anyTime, func(s *scene) {
		s.limit(byIP(core.PerMinute(1)))
		s.behindCacheable()
		s.send(hello).is(200, "Cache-Control", "public, max-age=600")
		s.send(hello).isProblem(429).isUncached()
	}},
	{"a cache keeps no 500", anyTime, func(s *scene) {
		rule := byIP(core.PerMinute(1))
		rule.Cost = func(keyfunc.Request) int { return -1 }
		s.limit(rule)
		s.behindCacheable()
		s.send(hello).isProblem(500).isUncached()
	}},
	{"a cache keeps no 503", fakeTime, func(s *scene) {
		s.Handler = func(x *Exchange) { cacheable(x.W.Header()); <-x.R.Context().Done() }
		s.limit(breaker(time.Second))
		s.behindCacheable()
		for range 3 { // two timeouts, and then the open breaker
			s.send(hello).isProblem(503).isUncached()
		}
	}},
	{"a cache keeps no refusal of Check", anyTime, func(s *scene) {
		s.checking(s.limiter.Policy(byIP(core.PerMinute(0))), func(*http.Request) core.Call { return core.Call{} })
		s.behindCacheable()
		s.send(hello).isProblem(429).isUncached()
	}},
	{"a cache keeps nothing that a refusal handler writes", anyTime, func(s *scene) {
		p := s.limiter.Policy(byIP(core.PerMinute(0)))
		for _, write := range []func(http.ResponseWriter){
			func(http.ResponseWriter) {},
			func(w http.ResponseWriter) { w.WriteHeader(http.StatusOK) },
			func(w http.ResponseWriter) { _, _ = w.Write([]byte("slow down")) },
			func(w http.ResponseWriter) { _, _ = io.WriteString(w, "slow down") },
			func(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() },
		} {
			s.OnRefusal = func(w http.ResponseWriter, _ int, _ core.Decision) { cacheable(w.Header()); write(w) }
			s.stack(p)
			s.send(hello).isUncached()
		}
	}},
}
