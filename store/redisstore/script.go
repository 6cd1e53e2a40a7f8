package redisstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

// headSize is the length of what lua/main.lua puts before a batch's reply.
const headSize = 2 * numberSize

var errFenced = fmt.Errorf("%w, and the call was called off", errTimeout)

// A script is one run of lua/main.lua. Its batch's lock guards writes, answered and moving.
type script struct {
	batch   *batch
	calls   []*call
	entries []*call // the first of each chain of twins
	keys    []string
	sets    int // how many of the keys are sorted sets
	input   []byte

	session *session
	slot    string
	number  int64

	writes   int // how many attempts may have run
	answered bool
	moving   bool // Redis has answered TRYAGAIN
}

// newScript returns nil if none of the calls is still to be sent. They all have one session.
func (s *Store) newScript(b *batch, calls []*call) *script {
	sc, now := &script{batch: b}, time.Now()
	sharded := s.sharded.Load()
	for ok := false; !ok; {
		sc.session = s.sessionOf(calls[0].tag)
		sc.slot, sc.number, ok = sc.session.acquire(now)
	}
	for i, c := range calls {
		switch {
		case c.sharded != sharded:
			c.fail(errSharded)
		case !c.begun.IsZero() && c.begun.Before(sc.session.lostAt):
			c.fail(errLost)
		case len(sc.calls) == i:
			sc.calls = calls[: i+1 : i+1]
		default:
			sc.calls = append(sc.calls, c)
		}
	}
	if sc.calls == nil {
		sc.session.release(sc.slot)
		return nil
	}
	if calls = sc.calls; slices.ContainsFunc(calls, isPoll) {
		calls = slices.DeleteFunc(slices.Clone(calls), isPoll)
	}
	if len(calls) > 0 {
		s.pack(sc, calls)
	}
	return sc
}

func (c *call) fail(err error) {
	c.err = err
	c.answered.Store(true)
}

// firstKey returns the key by which a script is routed. On one address it is the
// same for all scripts, so that a proxy which goes by it sends them to one server.
func (s *Store) firstKey(own string) string {
	if s.sharded.Load() {
		return own
	}
	return s.names.records
}

// commandFor returns a new command for the script. A fence has no batch: it gets the
// reply if the script has run, and otherwise sees to it that it never does.
func (s *Store) commandFor(ctx context.Context, sc *script, fence, withSource bool) *redis.StringCmd {
	keys, input, last := sc.keys, sc.input, any((*attempt)(sc))
	if fence {
		keys, input, last = nil, nil, sc.header(0, false)
	}
	args := append(make([]any, 0, len(keys)+8), "evalsha", batchSource().sha, 0)
	if withSource {
		args[0], args[1] = "eval", batchSource().text
	}
	if !sc.isBare() {
		args = append(args, s.firstKey(sc.slot))
	}
	for _, key := range keys {
		args = append(args, key)
	}
	if !sc.isBare() {
		args = append(args, sc.session.witness, sc.slot)
	}
	args[2] = len(args) - 3
	return redis.NewStringCmd(ctx, append(args, input, last)...)
}

func (sc *script) header(sets int, runs bool) []byte {
	b := appendDoubles(make([]byte, 0, headSize+3), sc.number, sc.session.count.Load())
	return append(binary.LittleEndian.AppendUint16(b, uint16(sets)), flag(runs))
}

// An attempt is a script's last argument. go-redis marshals it each time that it
// has a connection and writes the script, which nothing else would tell.
type attempt script

// MarshalBinary implements encoding.BinaryMarshaler.
func (a *attempt) MarshalBinary() ([]byte, error) {
	sc, b := (*script)(a), a.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	sc.writes++
	b.noteWrite()
	return sc.header(sc.sets, !b.ended && sc.entries != nil), nil
}

// String keeps a hook that prints commands from reading the script's fields.
func (*attempt) String() string { return "attempt" }

// noteReturn follows an attempt. One that Redis refused did not run, though an
// earlier one of go-redis's may have.
func (sc *script) noteReturn(err error) {
	_, refused := errors.AsType[redis.Error](err)
	b := sc.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	sc.moving = redis.IsTryAgainError(err)
	b.noteReturn(err == nil || refused && sc.writes > 0)
	if refused && sc.writes == 1 {
		sc.writes = 0
	}
}

// answer gives the calls their replies by read, or its error, unless they have one.
func (sc *script) answer(read func() error) {
	sc.batch.mu.Lock()
	defer sc.batch.mu.Unlock()
	if !sc.answered {
		sc.conclude(read())
	}
}

func (sc *script) fail(err error) { sc.answer(func() error { return err }) }

// conclude needs the batch's lock.
func (sc *script) conclude(err error) {
	if sc.answered = true; !sc.isBare() {
		sc.session.release(sc.slot)
	}
	for _, c := range sc.calls {
		c.fail(err)
	}
}

// mayHaveChanged needs the batch's lock.
func (sc *script) mayHaveChanged() bool {
	return sc.writes > 0 && !sc.isBare() && slices.ContainsFunc(sc.calls, func(c *call) bool { return c.op != store.Peek })
}
