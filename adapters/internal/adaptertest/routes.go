package adaptertest

import (
	"fmt"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// spy returns a rule that records the latest key of f.
func spy(f keyfunc.Func, key *string) core.Rule {
	return core.By("spy", func(r keyfunc.Request) string { *key = f(r); return *key }, core.PerMinute(1000))
}

var routeRows = []row{
	{"a route is one counter, HEAD included", anyTime, func(s *scene) {
		s.limit(core.ByRoute("route", core.PerMinute(2)))
		s.send("GET /api/users/1").is(200)
		s.send("HEAD /api/users/2").is(200)
		s.send("GET /api/users/3").is(429)
		s.send(hello).is(200)
	}},
	{"the route is the whole pattern", fakeTime, func(s *scene) {
		var key string
		s.limit(spy(keyfunc.Route(), &key))
		s.send("GET /api/users/7").is(200)
		s.equal("key", key, "GET "+s.framework.UserRoute)
	}},
	{"unknown paths and methods share a counter", fakeTime, func(s *scene) {
		var key string
		s.Place = OnRouter
		s.limit(spy(keyfunc.Route(), &key))
		for i := range 20 {
			for _, line := range []string{"GET /nowhere/%d", "MADEUP%d /api/hello", "DELETE /api/users/%d"} {
				key = ""
				r := s.send(fmt.Sprintf(line, i))
				if r.status == 501 && key == "" { // Fiber runs no middleware for an unknown method
					continue
				}
				if r.status != 404 && r.status != 405 || key != "(unmatched)" {
					s.Fatalf("%s: status %d under the key %q", line, r.status, key)
				}
			}
		}
	}},
	{"a rule for one route", anyTime, func(s *scene) {
		s.limit(byIP(core.PerMinute(1)).When(match.Route("GET " + s.framework.UserRoute)))
		s.expect([]int{200, 429}, "GET /api/users/1")
		s.send(hello).is(200, limitHeader, "")
	}},
	{"a parameter is decoded exactly once", fakeTime, func(s *scene) {
		var key string
		s.limit(spy(keyfunc.Param("id"), &key))
		for sent, want := range map[string]string{
			"bob": "bob", "%62ob": "bob", "%62%6F%62": "bob", "%2562ob": "%62ob", "%2562%6fb": "%62ob",
			"a+b": "a+b", "a%20b": "a b", "%c3%a9": "é", "%C3%A9": "é", "100%25": "100%", "%3100%25": "100%",
		} {
			s.send("GET /api/users/" + sent).is(200)
			s.equal(sent, key, want)
		}
	}},
	{"the user comes from earlier middleware", anyTime, func(s *scene) {
		s.limit(core.By("user", keyfunc.User(UserKey), core.PerMinute(1)))
		s.expect([]int{200, 429}, hello, "X-User", "ann")
		s.expect([]int{200, 429}, hello, "X-User", "bob")
		s.expect([]int{200, 429}, hello)
	}},
}
