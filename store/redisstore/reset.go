package redisstore

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

var resetScript = sync.OnceValue(func() *redis.Script { return redis.NewScript(join("reset")) })

// Reset implements [store.Store]. It also tells the fleet.
func (s *Store) Reset(ctx context.Context, rule, key string) (found bool, err error) {
	r := reset{rule: rule, key: store.DigestOf(key), noted: time.Now()}
	if found, r.at, err = s.resetRecord(ctx, r); err != nil {
		return false, err
	}
	s.resets.recent(r)
	s.fleet.tellReset(r)
	_ = s.poll(ctx, tagOf(r.key)) // from now on the witness shows if the Reset is lost
	return found, s.fleet.announceReset(ctx, r)
}

// resetRecord returns when the Reset was, on Redis's clock. If r has such a time
// already, it replays a Reset that was lost.
func (s *Store) resetRecord(ctx context.Context, r reset) (found bool, at int64, err error) {
	name := string(s.names.appendRecord(nil, tagOf(r.key), r.rule, r.key))
	input := appendDoubles(s.appendClock(nil), rand.Int64N(1<<53), r.at)
	reply, err := command(ctx, s, func(ctx context.Context) ([]int64, error) {
		return resetScript().Run(ctx, s.client, []string{s.firstKey(name), name}, input).Int64Slice()
	})
	if err != nil {
		return false, 0, err
	}
	if len(reply) != 2 {
		return false, 0, errBadReply
	}
	return reply[0] == 1, reply[1], nil
}
