package redisstore

import (
	"context"
	"math/rand/v2"
	"sync"

	"github.com/redis/go-redis/v9"
)

var resetScript = sync.OnceValue(func() *redis.Script { return redis.NewScript(join("reset")) })

// resetRecord resets the record that is the last of keys, and returns when that was
// on Redis's clock. Given such a time as earlier, it replays a Reset that was lost.
func (s *Store) resetRecord(ctx context.Context, client redis.Scripter, keys []string, earlier int64) (found bool, at int64, err error) {
	input := appendDoubles(s.appendClock(nil), rand.Int64N(1<<53), earlier)
	reply, err := resetScript().Run(ctx, client, keys, input).Int64Slice()
	if err != nil {
		return false, 0, err
	}
	if len(reply) != 2 {
		return false, 0, errBadReply
	}
	return reply[0] == 1, reply[1], nil
}
