package grpclimit_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
)

func TestAShedCallIsUnavailable(t *testing.T) {
	eachKind(t, func(r *rig) {
		pool := make(chan bool, 2)
		r.handle = func(context.Context, string) error {
			pool <- true
			time.Sleep(50 * time.Millisecond)
			<-pool
			return nil
		}
		priority := func(r keyfunc.Request) int { return len(r.HTTP().Header.Get("X-Urgent")) }
		r.limit(overload.Rule("load", overload.WithPriority(priority)))
		var calls sync.WaitGroup
		for range 400 {
			calls.Go(func() { r.call("", "x-urgent", "1") })
			time.Sleep(8 * time.Millisecond)
		}
		calls.Go(func() { r.call("", "x-urgent", "11").is(codes.OK) })
		r.equal("RetryInfo", r.call("").is(codes.Unavailable, "retry-after", "1", pushbackKey, "1000", limitKey, "").retryInfo(), "1s")
		calls.Wait()
		r.equal("in flight", r.limiter.Stats().Rules[0].Load.InFlight, 0)
	})
}
