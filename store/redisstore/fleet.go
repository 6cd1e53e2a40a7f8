package redisstore

import (
	"context"
	"crypto/rand"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

const (
	pollInterval = 500 * time.Millisecond
	minSyncGap   = 20 * time.Millisecond // a burst of changes is read together

)

var fleetScript = redis.NewScript(lua("fleet"))

// A fleet is this store's copy of the records, and the members that it tells of them.
type fleet struct {
	store  *Store
	origin string // marks this store's own Resets

	mu      sync.Mutex
	members map[*store.Member]struct{}
	records map[string]record
	offset  time.Duration // from Redis's clock to ours
}

func (f *fleet) start(s *Store) {
	f.store, f.origin = s, rand.Text()
	f.members, f.records = map[*store.Member]struct{}{}, map[string]record{}
}

// run calls fleet.lua with any further keys, and returns its reply after the time.
func (f *fleet) run(ctx context.Context, name string, keys []string, args ...any) ([]any, error) {
	names := &f.store.names
	reply, err := command(ctx, f.store, func(ctx context.Context) ([]any, error) {
		return fleetScript.Run(ctx, f.store.client, append(names.fleetKeys(), keys...), append([]any{name, names.bell}, args...)...).Slice()
	})
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.offset = time.Since(time.UnixMicro(field[int64](reply, 0)))
	return reply[1:], nil
}

func field[T any](reply []any, i int) (value T) {
	if i < len(reply) {
		value, _ = reply[i].(T)
	}
	return value
}

// Join implements [store.Fleet]. Pub/Sub rings a bell at each change, and a poll
// twice a second makes up for a bell that is lost. When the last member has
// left, leases are no longer renewed.
func (s *Store) Join(ctx context.Context, m store.Member) {
	f := &s.fleet
	f.enter(&m)
	me := &membership{fleet: f, member: m, name: rand.Text()}
	bell := make(chan struct{}, 1)
	go s.listen(ctx, &m, bell)
	var tending sync.WaitGroup
	tending.Go(func() { s.tend(ctx) })
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for ctx.Err() == nil {
		more, err := me.sync(ctx)
		if ctx.Err() == nil && !more {
			if m.Sharing != nil && me.sharing != nil {
				m.Sharing(me.sharing)
			}
			m.Synced(me.instances, err)
			pause(ctx, minSyncGap)
			select {
			case <-ctx.Done():
			case <-poll.C:
			case <-bell:
			}
		}
	}
	tending.Wait()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), defaultTimeout)
	defer cancel()
	last := f.exit(&m)
	_, _ = f.run(leaving, "leave", nil, me.id) // otherwise it is missed after a few seconds
	if last {
		s.leases.abandon()
		s.endSessions(leaving)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (f *fleet) tellReset(r reset) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for m := range f.members {
		m.WasReset(r.rule, r.key)
	}
}

// announceReset names a Reset by its time, so that nobody is told of it twice.
func (f *fleet) announceReset(ctx context.Context, r reset) error {
	_, err := f.run(ctx, "reset", nil, string(r.key[:])+f.origin+"@"+strconv.FormatInt(r.at, 10), r.rule)
	return err
}
