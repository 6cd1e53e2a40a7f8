//go:build !race

package adaptertest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	echo5 "github.com/labstack/echo/v5"

	"github.com/weir/weir/core"
	"github.com/weir/weir/match"
)

// A blankWriter is a ResponseWriter that allocates nothing itself.
type blankWriter struct {
	header http.Header
	status int
}

func (w *blankWriter) Header() http.Header         { return w.header }
func (w *blankWriter) WriteHeader(status int)      { w.status = status }
func (w *blankWriter) Write(b []byte) (int, error) { return len(b), nil }

func allocations(t *testing.T, h http.Handler, status int) float64 {
	w, r := &blankWriter{header: http.Header{}}, httptest.NewRequest(http.MethodGet, "/other", nil)
	n := testing.AllocsPerRun(200, func() {
		clear(w.header)
		h.ServeHTTP(w, r)
	})
	if w.status != status {
		t.Fatalf("status %d, want %d", w.status, status)
	}
	return n
}

// closuresPerMiddleware is 1 where the framework applies each middleware anew to
// each request, as Echo v4 and the first releases of v5 do.
func closuresPerMiddleware(framework string) float64 {
	switch framework {
	case "echo":
		return 1
	case "echo5":
		e, applied := echo5.New(), 0.0
		e.Use(func(next echo5.HandlerFunc) echo5.HandlerFunc { applied++; return next })
		for range 2 {
			applied = 0
			e.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
		}
		return applied
	}
	return 0
}

// Each figure is what the limiter adds to the same application without it.
func TestAllocOfMiddleware(t *testing.T) {
	plenty := core.PerMinute(1_000_000)
	for _, c := range []struct {
		name string
		rule core.Rule
		Options
		want float64
	}{
		{name: "by address", rule: byIP(plenty), want: 1},
		{name: "by route", rule: core.ByRoute("route", plenty), want: 1},
		{name: "no headers", rule: byIP(plenty), Options: Options{NoHeaders: true}},
		{name: "no rule matches", rule: byIP(plenty).When(match.Route("/elsewhere"))},
	} {
		for _, f := range frameworks {
			t.Run(c.name+"/"+f.Name, func(t *testing.T) {
				a := App{Place: OnRouter, Options: c.Options, Handler: func(x *Exchange) { x.W.WriteHeader(204) }}
				bare := allocations(t, f.Build(a), 204)
				a.Policies = []*core.Policy{core.New(quiet).Policy(c.rule)}
				want := c.want + closuresPerMiddleware(f.Name)
				if got := allocations(t, f.Build(a), 204) - bare; got > want {
					t.Errorf("%v allocations, want at most %v", got, want)
				}
			})
		}
	}
}

func TestAllocOfRefusal(t *testing.T) {
	// The figures include the framework's own: Chi's context, and Echo's error handler.
	most := map[string]float64{"http": 1, "gin": 1, "chi": 3, "echo": 5, "echo5": 4 + 2*closuresPerMiddleware("echo5")}
	for _, f := range frameworks {
		p := core.New(quiet).Policy(byIP(core.PerHour(1)))
		h := f.Build(App{Place: OnRouter, Policies: []*core.Policy{p}, Handler: func(*Exchange) {}})
		if got := allocations(t, h, 429); got > most[f.Name] {
			t.Errorf("%s: %v allocations, want at most %v", f.Name, got, most[f.Name])
		}
	}
}
