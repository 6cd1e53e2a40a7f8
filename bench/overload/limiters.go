package main

import (
	"log/slog"
	"net/http"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/go-kratos/aegis/ratelimit"
	"github.com/go-kratos/aegis/ratelimit/bbr"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
)

const weir = "weir"

var limiterNames = []string{weir, "failsafe-go", "aegis"}

// limit puts a limiter around next, or none for a name that it does not know. A peer
// gets the least middleware that will do.
func limit(name string, next http.Handler) http.Handler {
	switch name {
	case weir:
		lim := core.New(core.WithLogger(slog.New(slog.DiscardHandler)))
		return httplimit.New(lim.Policy(overload.Rule("load", overload.WithPriority(priority))))(next)
	case "failsafe-go":
		limiter := adaptivelimiter.NewWithDefaults[any]()
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			permit, ok := limiter.TryAcquirePermit()
			if !ok {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			defer permit.Record()
			next.ServeHTTP(w, r)
		})
	case "aegis":
		limiter := bbr.NewLimiter(bbr.WithCPUQuota(1)) // or it would measure the server's one core against all of the machine's
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			done, err := limiter.Allow()
			if err != nil {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			defer done(ratelimit.DoneInfo{})
			next.ServeHTTP(w, r)
		})
	}
	return next
}

const topQuery = "top"

func priority(r keyfunc.Request) int {
	if r.HTTP().URL.RawQuery == topQuery {
		return 1
	}
	return 0
}
