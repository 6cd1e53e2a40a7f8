package grpclimit_test

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// pace starts a server without limits, and a client with the rule.
func (r *rig) pace(rule core.Rule, opts ...grpclimit.ClientOption) {
	p := core.New(quiet).Policy(rule)
	r.dial = []grpc.DialOption{grpc.WithUnaryInterceptor(grpclimit.UnaryClient(p, opts...)), grpc.WithStreamInterceptor(grpclimit.StreamClient(p, opts...))}
	r.start()
}

func (r *rig) timed(md ...string) time.Duration {
	start := time.Now()
	r.call("", md...)
	return time.Since(start)
}

func TestOutboundCallsWaitTheirTurn(t *testing.T) {
	eachKind(t, func(r *rig) {
		var key string
		rule := spy(keyfunc.Route(), &key)
		rule.Limits = []core.Limit{core.PerMinute(1)}
		r.pace(rule)
		r.equal("waits and key", []any{r.timed(), r.timed(), key}, []any{time.Duration(0), time.Minute, "api.example.com"})

		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		res := r.callIn(ctx, "").is(codes.ResourceExhausted)
		_, refused := errors.AsType[*core.RefusedError](res.err)
		r.equal("refused at once", []any{refused, res.retryInfo(), ctx.Err()}, []any{true, "1m0s", nil})

		ctx, cancel = context.WithCancel(r.Context())
		time.AfterFunc(time.Second, cancel)
		r.callIn(ctx, "").is(codes.Canceled)
	})
}

func TestAServerPausesTheKeyThatItRefuses(t *testing.T) {
	exhausted := status.New(codes.ResourceExhausted, "")
	withInfo, _ := exhausted.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(7 * time.Second)})
	for i, c := range []struct {
		err     error
		trailer metadata.MD
		want    time.Duration
	}{
		{exhausted.Err(), metadata.Pairs(pushbackKey, "1500"), 1500 * time.Millisecond},
		{exhausted.Err(), metadata.Pairs(pushbackKey, "3600000"), 30 * time.Second},
		{exhausted.Err(), metadata.Pairs(pushbackKey, "-1"), 0},
		{withInfo.Err(), nil, 7 * time.Second},
		{status.Error(codes.Unavailable, ""), metadata.Pairs("retry-after", "3"), 3 * time.Second},
		{status.Error(codes.NotFound, ""), metadata.Pairs(pushbackKey, "1500"), 0},
		{nil, metadata.Pairs(remainingKey, "0", "x-ratelimit-reset", "4"), 4 * time.Second},
		{nil, metadata.Pairs(remainingKey, "1", "x-ratelimit-reset", "4"), 0},
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			eachKind(t, func(r *rig) {
				r.handle = func(ctx context.Context, _ string) error { _ = grpc.SetTrailer(ctx, c.trailer); return c.err }
				r.pace(core.By("token", keyfunc.Header("Authorization"), core.PerSecond(99)), grpclimit.WithMaxPause(30*time.Second))
				r.call("", "authorization", "ann")
				r.equal("another token's wait", r.timed("authorization", "bob"), time.Duration(0))
				r.equal("wait", r.timed("authorization", "ann"), c.want)
			})
		})
	}
}

func TestOutboundFailuresOpenABreaker(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.handle = hang
		r.pace(breaker(time.Second))
		r.call("").is(codes.DeadlineExceeded)
		r.call("").is(codes.DeadlineExceeded)
		r.call("hello").is(codes.Unavailable)
	})
}

func TestAnOutboundStreamHoldsItsSlotUntilItIsReadOrCancelled(t *testing.T) {
	with(t, stream, func(r *rig) {
		r.pace(oneSlot)
		ctx, cancel := context.WithCancel(r.Context())
		held, err := r.open(ctx, stream)
		r.equal("error", err, nil)
		time.AfterFunc(time.Minute, cancel)
		r.equal("wait", r.timed(), time.Minute)
		synctest.Wait()
		r.equal("wait", r.timed(), time.Duration(0))
		r.equal("the first stream", status.Code(held.RecvMsg(new(text))), codes.Canceled)
	})
}

func TestAnOutboundStreamWithOneReplyEndsWithThatReply(t *testing.T) {
	with(t, stream, func(r *rig) {
		r.pace(oneSlot)
		cs, err := r.conn.NewStream(r.Context(), &grpc.StreamDesc{ClientStreams: true}, stream)
		r.equal("errors", errors.Join(err, cs.SendMsg(new(text)), cs.CloseSend(), cs.RecvMsg(new(text))), nil)
		r.equal("wait", r.timed(), time.Duration(0))
		runtime.KeepAlive(cs)
	})
}

func TestOutboundRulesMatchTheMethod(t *testing.T) {
	eachKind(t, func(r *rig) {
		for method, want := range map[string]time.Duration{r.method: time.Minute, "/test.Echo/Other": 0} {
			for _, f := range []match.Func{match.Route(method), match.Path(method)} {
				r.pace(core.Global("vendor", core.PerMinute(1)).When(f))
				r.equal(method, r.timed()+r.timed(), want)
			}
		}
	})
}
