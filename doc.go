// Package weir is rate limiting for HTTP services: one line of middleware for
// Gin, Chi, Echo or net/http, counted in memory or across a fleet in Redis.
//
// This allows each client address 100 requests a minute:
//
//	r.Use(ginlimit.By(keyfunc.IP(), core.PerMinute(100)))
//
// A service that has grown puts several rules in a policy, and counts in Redis:
//
//	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")))
//	defer lim.Close()
//	ip := keyfunc.XForwardedFor("10.0.0.0/8")
//
//	r.Use(ginlimit.New(lim.Policy(
//		core.By("ip", ip, core.PerSecond(20), core.PerMinute(300)),
//		core.By("search", ip, core.PerMinute(30)).When(match.Route("GET /search")),
//		core.Global("all", core.TokenBucket(5000, time.Second, 500)),
//	).Except(match.Path("/healthz"))))
//
// This package holds only the examples below, one for each common job. Import these:
//
//   - adapters/ginlimit, chilimit, echolimit, echo5limit, httplimit: the middleware
//   - core: limits, rules, policies, and decisions without HTTP
//   - keyfunc: who a request is counted against
//   - match: which requests a rule is for
//   - store/redisstore, store/memstore: where counters are kept
//   - ops/limitfile, promlimit, otellimit, dashboard, overload: running it in production
package weir
