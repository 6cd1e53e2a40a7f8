package grpclimit_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

func byIP(limits ...core.Limit) core.Rule { return core.By("ip", keyfunc.IP(), limits...) }

func TestRemainingCountsDownToARefusal(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.limit(byIP(core.FixedWindow(2, time.Minute)))
		reset := strconv.FormatInt(time.Now().Unix()+60, 10)
		r.call("").is(codes.OK, limitKey, "2", remainingKey, "1", "x-ratelimit-reset", reset, pushbackKey, "")
		r.call("").is(codes.OK, remainingKey, "0")
		time.Sleep(20500 * time.Millisecond)
		res := r.call("").is(codes.ResourceExhausted, limitKey, "2", remainingKey, "0", "retry-after", "40", pushbackKey, "39500", "cache-control", "")
		r.equal("RetryInfo", res.retryInfo(), "39.5s")
	})
}

var retrying = grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 3, "initialBackoff": "0.001s",
	"maxBackoff": "0.001s", "backoffMultiplier": 1, "retryableStatusCodes": ["RESOURCE_EXHAUSTED", "UNAVAILABLE"]}}]}`)

func TestTheClientsRetryPolicyObeysThePushback(t *testing.T) {
	eachKind(t, func(r *rig) {
		refusals := 0
		r.limiter.OnRefusal(func(core.Refusal) { refusals++ })
		r.dial = []grpc.DialOption{retrying}
		r.start(slices.Concat(limiting(r.limiter.Policy(core.Global("outer", core.PerMinute(9)))), limiting(r.limiter.Policy(byIP(core.PerMinute(1)))))...)
		start := time.Now()
		r.call("").is(codes.OK)
		r.call("").is(codes.OK)
		r.equal("time and refusals", []any{time.Since(start), refusals}, []any{time.Minute, 1})

		r.limit(core.Global("never", core.PerMinute(0)))
		r.equal("RetryInfo", r.call("").is(codes.ResourceExhausted, pushbackKey, "-1").retryInfo(), "")
		r.equal("refusals", refusals, 2)
	})
}

func TestAHandlersOwnErrorIsStillRetried(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.dial = []grpc.DialOption{retrying}
		r.handle = func(context.Context, string) error { return status.Error(codes.Unavailable, "") }
		r.limit(byIP(core.PerMinute(9)))
		r.call("").is(codes.Unavailable, remainingKey, "6")
	})
}

func TestAUsedUpQuotaIsNotRetried(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.dial = []grpc.DialOption{retrying}
		r.start(limiting(r.limiter.Policy(byIP(core.PerHour(5), core.Daily(1))), grpclimit.WithHeaderFunc(func(h http.Header, standings []core.Standing) {
			for _, s := range standings {
				h.Add("Left", strconv.Itoa(s.Remaining))
			}
		}))...)
		r.call("").is(codes.OK, "left", "4, 0")
		res := r.call("").is(codes.ResourceExhausted, "left", "4, 0", pushbackKey, "-1", "retry-after", "86400")
		r.equal("RetryInfo", res.retryInfo(), "24h0m0s")
		r.equal("QuotaFailure", slices.ContainsFunc(status.Convert(res.err).Details(), func(d any) bool {
			_, ok := d.(*errdetails.QuotaFailure)
			return ok
		}), true)
	})
}

type deadStore struct{ store.Store }

func (deadStore) Apply(context.Context, store.Op, []store.Charge) error { return errors.New("down") }

func TestRefusalsWithoutADecision(t *testing.T) {
	eachKind(t, func(r *rig) {
		rule := byIP(core.PerMinute(1))
		rule.Cost = func(keyfunc.Request) int { return -1 }
		r.limit(rule)
		r.call("").is(codes.Internal, limitKey, "", pushbackKey, "")

		r.limiter = core.New(quiet, core.WithStore(deadStore{}), core.WithFailure(core.FailClosed))
		defer r.limiter.Close()
		r.limit(byIP(core.PerMinute(1)))
		r.call("").is(codes.Unavailable, limitKey, "", pushbackKey, "")
	})
}

func TestStackedInterceptorsSendTheTighterOnceAndChargeOnce(t *testing.T) {
	for _, order := range [][]int{{0, 1, 0}, {1, 0, 0, 1}} {
		eachKind(t, func(r *rig) {
			policies := []*core.Policy{r.limiter.Policy(byIP(core.PerMinute(2))), r.limiter.Policy(core.Global("all", core.PerMinute(9)))}
			var opts []grpc.ServerOption
			for _, i := range order {
				opts = append(opts, limiting(policies[i], grpclimit.WithIETFDraft11())...)
			}
			r.start(opts...)
			r.call("").is(codes.OK, limitKey, "2", remainingKey, "1", "ratelimit", `"ip";r=1;t=60, "all";r=8;t=60`)
			r.call("").is(codes.OK, remainingKey, "0")
			r.call("").is(codes.ResourceExhausted, limitKey, "2", pushbackKey, "60000")
		})
	}
}

func TestMetadataGoesInTheTrailerOnceTheHeaderHasLeft(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.handle = func(ctx context.Context, _ string) error { return grpc.SendHeader(ctx, nil) }
		r.limit(byIP(core.PerMinute(2)))
		r.equal("trailer", r.call("").is(codes.OK).trailer[remainingKey], []string{"1"})
	})
}

func TestOptions(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.handle = func(ctx context.Context, _ string) error {
			d, _ := grpclimit.Decision(ctx)
			r.equal("the decision's rule", d.Rule, "ip")
			return nil
		}
		var own error
		r.start(limiting(r.limiter.Policy(byIP(core.PerMinute(1))), grpclimit.WithDecision(), grpclimit.WithoutHeaders(), grpclimit.WithJitter(5*time.Second),
			grpclimit.WithRefusalHandler(func(_ context.Context, st *status.Status, d core.Decision) error {
				r.equal("the handler's arguments", []any{st.Code(), d.Rule}, []any{codes.ResourceExhausted, "ip"})
				return own
			}))...)
		r.call("").is(codes.OK, limitKey, "")
		seen := map[int]bool{}
		for range 10 {
			ms, _ := strconv.Atoi(r.call("").is(codes.ResourceExhausted, limitKey, "").trailer[pushbackKey][0])
			seen[ms] = true
			r.equal("a pushback from 60 to 65 s", 60000 <= ms && ms <= 65000, true)
		}
		r.equal("several pushbacks", len(seen) > 2, true)
		own = status.Error(codes.Aborted, "slow down")
		r.equal("pushbacks", len(r.call("").is(codes.Aborted).trailer[pushbackKey]), 1)
	})
}

func TestCheckAndUsage(t *testing.T) {
	for _, intercepted := range []bool{false, true} {
		eachKind(t, func(r *rig) {
			p := r.limiter.Policy(core.By("account", keyfunc.Join(keyfunc.Given(), keyfunc.Route()), core.PerMinute(1)))
			r.handle = func(ctx context.Context, said string) error {
				ticket, err := grpclimit.Check(ctx, p, core.Call{Key: said})
				defer ticket.Done()
				standings, _ := grpclimit.Usage(ctx, p, core.Call{Key: said})
				r.equal("remaining", standings[0].Remaining, 0)
				return err
			}
			if intercepted {
				r.limit(byIP(core.PerMinute(9)))
			} else {
				r.start()
			}
			r.call("ann").is(codes.OK, limitKey, "1")
			r.call("ann").is(codes.ResourceExhausted, limitKey, "1", pushbackKey, "60000")
			r.call("bob").is(codes.OK)
		})
	}
}

// The header leaves after the interceptor has returned, when other calls have had its map.
func TestEachCallKeepsItsOwnMetadata(t *testing.T) {
	with(t, unary, func(r *rig) {
		linger := func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			defer time.Sleep(time.Second)
			return next(ctx, req)
		}
		r.start(grpc.ChainUnaryInterceptor(linger, grpclimit.Unary(r.limiter.Policy(byIP(core.PerMinute(20))))))
		for i := range 20 {
			go func() { r.call("").is(codes.OK, remainingKey, strconv.Itoa(19-i)) }()
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Minute)
	})
}
