package redisstore

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

// idleTime is how long a subscription may be silent. It is then replaced, in case
// its connection is half dead.
const idleTime = time.Minute

// listen rings the bell at each change and tells m of each recall, until ctx ends.
func (s *Store) listen(ctx context.Context, m *store.Member, bell chan<- struct{}) {
	channels := []string{s.names.bell}
	if m.Recalled != nil {
		channels = append(channels, s.names.recalls)
	}
	for ctx.Err() == nil {
		client := s.routes.inner
		if node := s.routes.of(fleetTag).node; node != nil {
			client = node
		}
		// A Ring with no shard left panics on Subscribe.
		if _, down := client.(*redis.Ring); down || !s.receive(ctx, client.Subscribe(ctx, channels...), m, bell) {
			pause(ctx, 2*pollInterval)
		}
	}
}

// receive reads a subscription to its end, and reports whether it was merely idle.
func (s *Store) receive(ctx context.Context, sub *redis.PubSub, m *store.Member, bell chan<- struct{}) (idle bool) {
	end := func() { _ = sub.Close() } // nothing more is wanted of the connection
	defer end()
	defer context.AfterFunc(ctx, end)()
	for confirmed := false; ; confirmed = true {
		reply, err := sub.ReceiveTimeout(ctx, idleTime)
		if err != nil {
			return confirmed && errors.Is(err, os.ErrDeadlineExceeded)
		}
		if message, ok := reply.(*redis.Message); ok && message.Channel == s.names.recalls {
			s.fleet.tellRecall(m, message.Payload)
			continue
		}
		// The first reply confirms the subscription, and is a reason to sync too.
		select {
		case bell <- struct{}{}:
		default:
		}
	}
}

// Recall implements [store.Reserver]. It goes by Pub/Sub alone, so an instance that
// is reconnecting misses it. If several members share this Store, all of them hear it.
func (s *Store) Recall(ctx context.Context, rule string, key store.Digest) error {
	_, err := s.fleet.run(ctx, "recall", nil, s.names.recalls, string(key[:])+s.fleet.origin+" "+rule)
	return err
}

func (f *fleet) tellRecall(m *store.Member, message string) {
	var key store.Digest
	sender, rule, ok := strings.Cut(message[copy(key[:], message):], " ")
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, joined := f.members[m]; ok && joined && (sender != f.origin || len(f.members) > 1) {
		m.Recalled(rule, key)
	}
}
