package grpclimit_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func settling(n int, settle func(core.Outcome) int) core.Rule {
	rule := byIP(core.PerHour(n))
	rule.Settle = settle
	return rule
}

func breaker(timeout time.Duration) core.Rule {
	return core.Rule{Name: "breaker", Key: keyfunc.Route(), Breaker: &core.Breaker{Timeout: timeout, MinRequests: 2}}
}

// byLength allows n letters a minute.
func byLength(n int) core.Rule {
	rule := byIP(core.PerMinute(n))
	rule.Cost = func(req keyfunc.Request) int { return len(grpclimit.Message(req).(*text).GetValue()) }
	return rule
}

var oneSlot = core.Global("slots", core.Concurrent(1))

// hang answers only a call that says something.
func hang(ctx context.Context, said string) error {
	if said == "" {
		<-ctx.Done()
	}
	return ctx.Err()
}

func TestCodesAreStatusesToSettle(t *testing.T) {
	eachKind(t, func(r *rig) {
		var got int
		r.limit(settling(99, func(o core.Outcome) int { got = o.Status; return 1 }))
		want := map[error]int{errors.New("plain"): 500, context.DeadlineExceeded: 504, fmt.Errorf("wrapped: %w", status.Error(codes.NotFound, "")): 404}
		for code, httpStatus := range []int{200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401} {
			want[status.Error(codes.Code(code), "")] = httpStatus
		}
		for err, httpStatus := range want {
			r.handle = func(context.Context, string) error { return err }
			r.call("")
			r.equal(fmt.Sprint(err), got, httpStatus)
		}
	})
}

func TestTheHandlerReportsItsCost(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.handle = func(ctx context.Context, _ string) error { core.Report(ctx, 40); return nil }
		r.limit(settling(100, core.Reported))
		r.call("").is(codes.OK, remainingKey, "99")
		r.call("").is(codes.OK, remainingKey, "59")
	})
}

func TestTimeoutsOpenABreaker(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.handle = hang
		r.limit(breaker(time.Second))
		r.call("").is(codes.Unavailable, pushbackKey, "")
		r.call("").is(codes.Unavailable)
		r.equal("RetryInfo", r.call("hello").is(codes.Unavailable, pushbackKey, "5000").retryInfo(), "5s")
		time.Sleep(5 * time.Second)
		r.call("hello").is(codes.OK)
	})
}

func TestAClientsDeadlineOpensNoBreakerAndEarnsNoRefund(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.handle = hang
		r.limit(breaker(time.Minute), settling(99, core.RefundServerErrors))
		for range 20 {
			ctx, cancel := context.WithTimeout(r.Context(), time.Millisecond)
			r.callIn(ctx, "").is(codes.DeadlineExceeded)
			cancel()
			synctest.Wait()
		}
		r.call("hello").is(codes.OK, remainingKey, "78")
	})
}

func TestACallHoldsItsSlotToItsEnd(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.handle = hang
		r.limit(oneSlot)
		ctx, cancel := context.WithCancel(r.Context())
		go r.callIn(ctx, "")
		time.Sleep(time.Minute)
		r.call("hello").is(codes.ResourceExhausted)
		cancel()
		synctest.Wait()
		r.call("hello").is(codes.OK)
		r.call("hello").is(codes.OK)
	})
}

func TestAPanicGoesOnAndFreesItsSlot(t *testing.T) {
	with(t, unary, func(r *rig) {
		intercept := grpclimit.Unary(r.limiter.Policy(oneSlot))
		for range 2 {
			func() {
				defer func() { r.equal("panic", recover(), "boom") }()
				_, _ = intercept(r.Context(), nil, &grpc.UnaryServerInfo{FullMethod: unary}, func(context.Context, any) (any, error) { panic("boom") })
			}()
		}
	})
}

func TestMessagesAreLimitedByTheirCost(t *testing.T) {
	with(t, stream, func(r *rig) {
		var heard []string
		r.handle = func(_ context.Context, said string) error { heard = append(heard, said); return nil }
		r.start(append(limiting(r.limiter.Policy(oneSlot)), grpc.ChainStreamInterceptor(grpclimit.Messages(r.limiter.Policy(byLength(5)))))...)
		res := r.callIn(r.Context(), "ab", "cd", "ef", "g").is(codes.ResourceExhausted, pushbackKey, "60000")
		r.equal("heard, and RetryInfo", []any{heard, res.retryInfo()}, []any{[]string{"ab", "cd"}, "1m0s"})
	})
}

func TestALeakyBucketPacesMessages(t *testing.T) {
	with(t, stream, func(r *rig) {
		r.start(grpc.StreamInterceptor(grpclimit.Messages(r.limiter.Policy(byIP(core.LeakyBucket(1, time.Second, 1))))))
		start := time.Now()
		r.callIn(r.Context(), "a", "b", "c", "d").is(codes.OK)
		r.equal("time", time.Since(start), 3*time.Second)
	})
}

func TestAKeysStreamsShareItsMessages(t *testing.T) {
	with(t, stream, func(r *rig) {
		r.start(grpc.StreamInterceptor(grpclimit.Messages(r.limiter.Policy(byIP(core.PerMinute(3)), oneSlot))))
		r.callIn(r.Context(), "a", "b").is(codes.OK)
		r.callIn(r.Context(), "c", "d").is(codes.ResourceExhausted, pushbackKey, "60000")
		time.Sleep(time.Minute)
		r.callIn(r.Context(), "e", "f", "g").is(codes.OK, pushbackKey, "")
	})
}
