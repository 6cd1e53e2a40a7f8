package peers

import (
	"context"
	"net"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// Telling returns the peers in memory whose Decider says what remains and when it resets.
func Telling() []Peer {
	return []Peer{
		{Name: "x/time/rate map", Decider: tellingMapDecider},
		{Name: "ulule", Decider: func(s Setup) Decider { return ululeDecider(ululeInMemory(s)) }},
		{Name: "sethvargo", Decider: func(s Setup) Decider {
			store := sethStore(s)
			return func(ctx context.Context, key string) (Answer, error) {
				_, remaining, reset, ok, err := store.Take(ctx, key)
				return Answer{ok, int(remaining), int64(reset / uint64(time.Second))}, err
			}
		}},
		{Name: "throttled", Decider: func(s Setup) Decider {
			limiter := throttledLimiter(s)
			return func(ctx context.Context, key string) (Answer, error) {
				limited, r, err := limiter.RateLimitCtx(ctx, key, 1)
				return Answer{!limited, r.Remaining, int64(r.ResetAfter / time.Second)}, err
			}
		}},
	}
}

// Interceptor is the one that users write around such a peer, since none has its own.
func Interceptor(p Peer, s Setup) grpc.UnaryServerInterceptor {
	decide, limit := p.Decider(s), strconv.Itoa(s.N)
	return func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		from, _ := peer.FromContext(ctx)
		answer, err := decide(ctx, from.Addr.(*net.TCPAddr).IP.String())
		if err == nil {
			err = grpc.SetHeader(ctx, metadata.Pairs("x-ratelimit-limit", limit,
				"x-ratelimit-remaining", strconv.Itoa(answer.Remaining), "x-ratelimit-reset", strconv.FormatInt(answer.Reset, 10)))
		}
		if err != nil {
			return nil, err
		}
		if !answer.Allowed {
			return nil, status.Error(codes.ResourceExhausted, "too many requests")
		}
		return handler(ctx, req)
	}
}
