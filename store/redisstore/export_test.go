package redisstore

import (
	"context"
	"errors"

	"github.com/weir/weir/store"
)

// SetClock makes the script take its time from unixMicro and not from Redis.
// Keys then live for at least an hour of real time.
func (s *Store) SetClock(unixMicro func() int64) { s.testClock = unixMicro }

// ApplyTogether applies each op to its charges, in order, in one script.
func (s *Store) ApplyTogether(ctx context.Context, ops []store.Op, decisions [][]store.Charge) error {
	var calls []*call
	if s.testClock != nil {
		s.learnTime(&call{now: s.testClock()})
	}
	for i, charges := range decisions {
		s.leases.before(ops[i], charges)
		var digests []store.Digest
		for j := range charges {
			digests = append(digests, digestOf(&charges[j]))
		}
		calls = append(calls, s.newCall(ops[i], false, charges, digests))
	}
	err := s.runAlone(ctx, calls...)
	for i, c := range calls {
		err = errors.Join(err, c.results(decisions[i]))
	}
	return err
}

// ReplayReset replays a Reset that was made at a time and lost.
func (s *Store) ReplayReset(ctx context.Context, rule, key string, at int64) error {
	_, _, err := s.resetRecord(ctx, reset{rule: rule, key: store.DigestOf(key), at: at})
	return err
}
