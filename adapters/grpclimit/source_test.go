package grpclimit_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// spy returns a rule that records the latest key of f.
func spy(f keyfunc.Func, key *string) core.Rule {
	return core.By("spy", func(r keyfunc.Request) string { *key = f(r); return *key }, core.PerMinute(1000))
}

func TestKeyFunctions(t *testing.T) {
	eachKind(t, func(r *rig) {
		var key string
		var f keyfunc.Func
		r.limit(spy(func(req keyfunc.Request) string { return f(req) }, &key))
		for want, each := range map[string]keyfunc.Func{
			"10.0.0.1":         keyfunc.IP(),
			"203.0.113.7":      keyfunc.XForwardedFor("10.0.0.0/8"),
			"1:10.0.0.1":       keyfunc.First(keyfunc.XForwardedFor("192.168.0.0/16")),
			"secret":           keyfunc.Header("X-API-Key"),
			"POST " + r.method: keyfunc.Route(),
			"POST API.example.com:443 " + r.method + " 10.0.0.1:4000 secret": func(req keyfunc.Request) string {
				h := req.HTTP()
				return fmt.Sprint(h.Method, " ", h.Host, " ", h.URL, " ", h.RemoteAddr, " ", h.Header.Get("X-API-Key"))
			},
		} {
			f = each
			r.call("", "x-api-key", "secret", "x-forwarded-for", "198.51.100.1", "x-forwarded-for", "203.0.113.7, 10.0.0.2")
			r.equal("key", key, want)
		}
	})
}

func TestTheUserComesFromTheContext(t *testing.T) {
	type userKey struct{}
	with(t, unary, func(r *rig) {
		authenticate := func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			return next(context.WithValue(ctx, userKey{}, req.(*text).GetValue()), req)
		}
		r.start(grpc.ChainUnaryInterceptor(authenticate, grpclimit.Unary(r.limiter.Policy(core.By("user", keyfunc.User(userKey{}), core.PerMinute(1))))))
		r.call("ann").is(codes.OK)
		r.call("ann").is(codes.ResourceExhausted)
		r.call("bob").is(codes.OK)
	})
}

func TestMatchers(t *testing.T) {
	eachKind(t, func(r *rig) {
		none := core.Global("none", core.PerMinute(0))
		for i, f := range []match.Func{
			match.Route(r.method), match.Route("POST " + r.method), match.Path(r.method), match.PathPrefix("/test.Echo"), match.Addresses(keyfunc.IP(), "10.0.0.0/8"),
		} {
			r.limit(none.When(f))
			r.call("").is(codes.ResourceExhausted)
			r.start(limiting(r.limiter.Policy(byIP(core.PerMinute(0))).Except(f))...)
			if r.call("").is(codes.OK, limitKey, ""); r.Failed() {
				r.Fatalf("matcher %d", i)
			}
			r.limiter = core.New(quiet)
		}
		r.limit(none.When(match.Any(match.Route("/test.Echo/Other"), match.PathPrefix("/test.Ech"), match.Method("GET"))))
		r.call("").is(codes.OK)
	})
}

func TestAMadeUpMethodIsNoNewRoute(t *testing.T) {
	with(t, stream, func(r *rig) {
		p := r.limiter.Policy(core.ByRoute("route", core.PerMinute(1)), core.Global("none", core.PerMinute(0)).When(match.Route("/far.Away/Closed")))
		r.start(append(limiting(p), grpc.UnknownServiceHandler(r.chat))...)
		for _, c := range []struct {
			method string
			code   codes.Code
		}{{"/far.Away/Closed", codes.ResourceExhausted}, {"/made.Up/A", codes.OK}, {"/made.Up/B", codes.ResourceExhausted}, {stream, codes.OK}} {
			r.method = c.method
			r.call("").is(c.code)
		}
	})
}

// Some versions of gRPC route such a method, and the others refuse it themselves.
func TestARuleHoldsForAMethodWithoutItsFirstSlash(t *testing.T) {
	eachKind(t, func(r *rig) {
		for _, f := range []match.Func{match.Route(r.method), match.Path(r.method), match.PathPrefix("/test.Echo")} {
			r.limiter = core.New(quiet)
			r.limit(core.Global("none", core.PerMinute(0)).When(f))
			if code := status.Code(r.callMethod(r.Context(), r.method[1:], "").err); code != codes.Unimplemented {
				r.equal("code", code, codes.ResourceExhausted)
			}
		}
	})
}

func TestACostFunctionReadsAUnaryCallsMessage(t *testing.T) {
	with(t, unary, func(r *rig) {
		r.limit(byLength(5))
		r.call("abc").is(codes.OK, remainingKey, "2")
		r.call("abc").is(codes.ResourceExhausted, pushbackKey, "60000")
		r.call("abcdef").is(codes.ResourceExhausted, pushbackKey, "-1")
	})
}

// There the peer's address is only text, and the transport is another.
func TestAServerBehindNetHTTP(t *testing.T) {
	var key string
	rule := spy(keyfunc.IP(), &key)
	rule.Limits = []core.Limit{core.PerHour(1)}
	server := grpc.NewServer(limiting(core.New(quiet).Policy(rule))...)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	for _, want := range []string{"0", "8"} {
		w, req := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, grpc_health_v1.Health_Check_FullMethodName, bytes.NewReader(make([]byte, 5)))
		req.ProtoMajor, req.RemoteAddr = 2, "[2001:db8:1:2::3]:4000"
		req.Header.Set("Content-Type", "application/grpc")
		server.ServeHTTP(w, req)
		h := w.Header()
		if limit := h.Get(limitKey) + strings.Join(h[http.TrailerPrefix+limitKey], ""); h.Get("Grpc-Status") != want || limit != "1" || key != "2001:db8:1::/56" {
			t.Errorf("got %v for the key %q, want the status %s and a limit of 1", h, key, want)
		}
	}
}
