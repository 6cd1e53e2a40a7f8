package redisstore

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

// Ping implements [store.Remote]. It asks the servers even while their breakers are
// open, and tries every command that the store needs.
func (s *Store) Ping(ctx context.Context) error {
	_, err := command(ctx, s, func(ctx context.Context) (struct{}, error) {
		if err := s.checkPermissions(ctx); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, s.chargeEachTag(ctx)
	})
	return err
}

func (s *Store) checkPermissions(ctx context.Context) error {
	var cmds []*redis.StringCmd
	for _, prefix := range s.names.prefixes {
		scratch := prefix + "@ping"
		if cmds = append(cmds, redis.NewStringCmd(ctx, "eval", lua("ping"), 2, s.firstKey(scratch), scratch)); !s.sharded.Load() {
			break
		}
	}
	send(ctx, s.client, cmds)
	for _, cmd := range cmds {
		if denied, err := cmd.Result(); err != nil {
			return err
		} else if denied != "" {
			return setupError("Redis denies a permission", errors.New(denied), grantFix)
		}
	}
	return nil
}

// chargeEachTag makes real charges, on counters that no rule has.
func (s *Store) chargeEachTag(ctx context.Context) error {
	var calls []*call
	for tag := range tags {
		c := s.newCall(store.Take, false, []store.Charge{{Limit: store.FixedWindow(1<<30, time.Second), Cost: 1}}, []store.Digest{{byte(tag)}})
		c.sharded, calls = s.sharded.Load(), append(calls, c)
	}
	if err := s.runAlone(ctx, calls...); err != nil {
		return err
	}
	for _, c := range calls {
		if errors.Is(c.err, errSharded) || errors.Is(c.err, errLost) {
			return s.chargeEachTag(ctx)
		} else if c.err != nil {
			return c.err
		}
	}
	return nil
}

// runAlone sends calls past the lanes and their breakers.
func (s *Store) runAlone(ctx context.Context, calls ...*call) error {
	b := newBatch(commandTimeout, 0)
	b.calls = calls
	s.prepare(b)
	err := s.exchange(ctx, s.client, b.scripts, false)
	for _, sc := range b.scripts {
		sc.fail(err) // nobody needs to know whether it ran
	}
	return err
}
