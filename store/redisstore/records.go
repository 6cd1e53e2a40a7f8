package redisstore

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// A record that is missing from Redis was lost, and is written back by whoever
// holds it. So one that is cleared or over stays on as a tombstone, for longer
// than an instance may be out of touch.
const tombstoneLife = 24 * time.Hour

const recordsPage = 4000 // blocks Redis for a few milliseconds

// A record is a store.Record as Redis holds it: "version expires data", with
// both numbers in microseconds on Redis's clock. The later version wins.
type record struct {
	value            string
	version, expires int64
	data             string
}

func parseRecord(value string) (r record, ok bool) {
	parts := strings.SplitN(value, " ", 3)
	if len(parts) != 3 {
		return record{}, false
	}
	version, err1 := strconv.ParseInt(parts[0], 10, 64)
	expires, err2 := strconv.ParseInt(parts[1], 10, 64)
	return record{value, version, expires, parts[2]}, err1 == nil && err2 == nil
}

// local converts a time on Redis's clock. It needs f.mu.
func (f *fleet) local(unixMicro int64) time.Time {
	return time.Now().Add(time.Until(time.UnixMicro(unixMicro).Add(f.offset)))
}

func (f *fleet) public(id string, r record) store.Record {
	if r.expires == 0 {
		return store.Record{ID: id, Data: r.data}
	}
	return store.Record{ID: id, Data: r.data, Expires: f.local(r.expires)}
}

// learn keeps a record that is news, and tells the members. It needs f.mu.
func (f *fleet) learn(id, value string) {
	if r, ok := parseRecord(value); ok && r.version > f.records[id].version {
		f.records[id] = r
		for m := range f.members {
			m.Changed(f.public(id, r))
		}
	}
}

func (f *fleet) enter(m *store.Member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members[m] = struct{}{}
	for id, r := range f.records {
		m.Changed(f.public(id, r))
	}
}

func (f *fleet) exit(m *store.Member) (last bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.members, m)
	return len(f.members) == 0
}

func (f *fleet) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.records)
}

// Publish implements [store.Fleet].
func (s *Store) Publish(ctx context.Context, r store.Record) error {
	_, seen := s.fleet.known(r.ID)
	_, err := s.fleet.write(ctx, "publish", r, seen)
	return err
}

// Update implements [store.Updater]. A write that Redis gets late, or twice, undoes no later one.
func (s *Store) Update(ctx context.Context, id string, change func(store.Record) (store.Record, error)) error {
	for {
		known, seen := s.fleet.known(id)
		next, err := change(known)
		if err != nil {
			// The caller may have seen a later version than this instance has.
			if _, failure := s.fleet.write(ctx, "read", store.Record{ID: id}, seen); failure != nil {
				return failure
			}
			if _, latest := s.fleet.known(id); latest == seen {
				return err
			}
		} else if stored, err := s.fleet.write(ctx, "swap", next, seen); err != nil || stored == next.Data {
			return err
		}
	}
}

func (f *fleet) known(id string) (r store.Record, version int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if held, ok := f.records[id]; ok {
		return f.public(id, held), held.version
	}
	return r, 0
}

// write runs a command of fleet.lua on one record, and learns what Redis has afterwards.
func (f *fleet) write(ctx context.Context, name string, r store.Record, seen int64) (data string, err error) {
	var life int64
	if !r.Expires.IsZero() {
		life = max(micros.Of(time.Until(r.Expires)), 1)
	}
	reply, err := f.run(ctx, name, nil, r.ID, seen, life, r.Data)
	if err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.learn(r.ID, field[string](reply, 0))
	stored, _ := parseRecord(field[string](reply, 0))
	return stored.data, nil
}

// reconcile reads every record, and writes back those that Redis lacks.
func (f *fleet) reconcile(ctx context.Context) error {
	stored := map[string]string{}
	for cursor := uint64(0); ; {
		page, err := command(ctx, f.store, func(ctx context.Context) (*redis.ScanCmd, error) {
			cmd := f.store.client.HScan(ctx, f.store.names.records, cursor, "", recordsPage)
			return cmd, cmd.Err()
		})
		if err != nil {
			return err
		}
		var pairs []string
		pairs, cursor = page.Val()
		f.mu.Lock()
		for pair := range slices.Chunk(pairs, 2) {
			stored[pair[0]] = pair[1]
			f.learn(pair[0], pair[1])
		}
		f.mu.Unlock()
		if cursor == 0 {
			break
		}
	}
	if err := f.prune(ctx); err != nil {
		return err
	}
	return f.sendWhere(ctx, "restore", func(id string, r record) bool { return stored[id] != r.value })
}

// prune drops the tombstones whose time is up, here and in Redis.
func (f *fleet) prune(ctx context.Context) error {
	return f.sendWhere(ctx, "drop", func(id string, r record) bool {
		over := (r.data == "" || r.expires != 0) && time.Since(f.local(max(r.version, r.expires))) > tombstoneLife
		if over {
			delete(f.records, id)
		}
		return over
	})
}

// sendWhere runs a command of fleet.lua on the records that pick, under f.mu, selects.
func (f *fleet) sendWhere(ctx context.Context, name string, pick func(id string, r record) bool) error {
	var args []any
	f.mu.Lock()
	for id, r := range f.records {
		if pick(id, r) {
			args = append(args, id, r.value)
		}
	}
	f.mu.Unlock()
	for chunk := range slices.Chunk(args, 2*250) {
		if _, err := f.run(ctx, name, nil, chunk...); err != nil {
			return err
		}
	}
	return nil
}
