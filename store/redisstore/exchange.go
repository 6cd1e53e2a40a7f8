package redisstore

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/ticks"
)

// exchange sends scripts and answers those that it can. It returns an error that
// one of them got, and one that speaks against the server if there is any.
func (s *Store) exchange(ctx context.Context, client redis.UniversalClient, scripts []*script, fence bool) (failure error) {
	for withSource := false; len(scripts) > 0; withSource = true {
		cmds := make([]*redis.StringCmd, len(scripts))
		for i, sc := range scripts {
			cmds[i] = s.commandFor(ctx, sc, fence, withSource)
		}
		send(ctx, client, cmds)
		var again []*script
		for i, sc := range scripts {
			reply, err := cmds[i].Result()
			if !fence {
				sc.noteReturn(err)
			}
			switch {
			case err == nil:
				s.hear(sc, reply)
			case redis.HasErrorPrefix(err, "NOSCRIPT") && !withSource:
				again = append(again, sc)
			case s.findsSharded(err) && !fence:
				sc.fail(errSharded)
			case failure == nil || !speaksAgainst(failure):
				failure = s.explain(err)
			}
			if closed := errors.Is(err, redis.ErrClosed); closed != s.closed.Load() {
				s.closed.Store(closed)
			}
		}
		scripts = again
	}
	return failure
}

// send leaves each command's error in the command.
func send(ctx context.Context, client redis.UniversalClient, cmds []*redis.StringCmd) {
	if len(cmds) == 1 {
		cmds[0].SetErr(client.Process(ctx, cmds[0]))
		return
	}
	pipe := client.Pipeline()
	for _, cmd := range cmds {
		_ = pipe.Process(ctx, cmd) // only queues
	}
	_, err := pipe.Exec(ctx)
	for _, cmd := range cmds {
		if err != nil && cmd.Err() == nil && cmd.Val() == "" {
			cmd.SetErr(err)
		}
	}
}

// findsSharded reports whether err shows that one address stands for several
// shards, as with a Cluster of one node or a managed service.
func (s *Store) findsSharded(err error) bool {
	if err == nil || !strings.Contains(err.Error(), "CROSSSLOT") {
		return false
	}
	s.sharded.Store(true)
	return true
}

func (s *Store) hear(sc *script, reply string) {
	if len(reply) < headSize {
		sc.fail(s.lose(sc.session))
		return
	}
	sc.session.acknowledge(numberAt(reply, 1))
	sc.answer(func() error {
		switch {
		case sc.entries == nil:
			return nil
		case len(reply) == headSize:
			return errFenced
		}
		return readReply(reply[headSize:], sc.entries)
	})
}

// commandTimeout bounds a command whose context has no deadline.
const commandTimeout = 5 * time.Second

// command runs f outside any batch, and returns when ctx ends even if f does not.
func command[T any](ctx context.Context, s *Store, f func(context.Context) (T, error)) (T, error) {
	ctx, cancel := ticks.WithTimeout(ctx, commandTimeout)
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := f(ctx)
		if s.findsSharded(err) {
			value, err = f(ctx)
		}
		done <- outcome{value, s.explain(err)}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}
