package redisstore

import (
	"context"
	"strings"
	"time"

	"github.com/weir/weir/internal/ticks"
	"github.com/weir/weir/store"
)

const (
	eventsPage = 500   // PAGE in fleet.lua
	maxEvents  = 10000 // MAX_EVENTS in fleet.lua

	// After Redis has lost the list of instances, they need a moment to sign in
	// again. Until then a lower count is not believed.
	rejoinTime = 3 * time.Second
)

// A membership is one instance's place in the fleet and in its stream of events.
type membership struct {
	fleet  *fleet
	member store.Member
	name   string
	id     string // in Redis: the name, and the fingerprint of the instance's rules
	cursor string
	stale  bool // every record must be read

	instances int
	roster
	rejoined time.Time
	pruned   time.Time

	told, toldBefore map[string]bool // the latest Resets, which may be announced again
}

// sync catches up by one page of events, and reports whether there are more.
func (me *membership) sync(ctx context.Context) (more bool, err error) {
	f := me.fleet
	l := f.store.routes.of(fleetTag)
	if l.unreachable.Load() { // see canDial
		return false, *l.cause.Load()
	}
	bounded, cancel := ticks.WithTimeout(ctx, l.connectingTime(time.Second))
	defer cancel()
	id, list := me.name, ""
	var keys []string
	if me.member.Rules != nil {
		var fingerprint string
		fingerprint, list = me.setRules(me.member.Rules())
		id, keys = me.name+":"+fingerprint, []string{f.store.names.rulesKey(fingerprint)}
	}
	held := f.count()
	reply, err := f.run(bounded, "sync", keys, id, me.cursor, me.id, me.counted(me.rejoined), list)
	if err != nil {
		return false, err
	}
	me.id = id
	instances, joined, stored := int(field[int64](reply, 0)), field[int64](reply, 1) == 1, int(field[int64](reply, 2))
	if joined && me.cursor != "" {
		me.rejoined = time.Now()
	}
	believed := time.Since(me.rejoined) > rejoinTime
	if instances > me.instances || believed {
		me.instances = instances
	}
	// A server that does not know this instance may have come from an old snapshot.
	me.stale = me.stale || joined || field[int64](reply, 3) == 1 || stored < held
	me.cursor = field[string](reply, 4)

	events := reply[min(7, len(reply)):]
	for i := 0; i < len(events); i += 3 {
		me.handle(field[string](events, i), field[string](events, i+1), field[string](events, i+2))
	}
	if len(events) == 3*eventsPage {
		return true, nil
	}
	if ids := field[[]any](reply, 6); len(ids) > 0 {
		if err := me.countRules(ctx, f, field[string](reply, 5), ids, believed); err != nil {
			return false, err
		}
	}
	if me.stale {
		err = f.reconcile(ctx)
		me.stale = err != nil
	} else if time.Since(me.pruned) > time.Minute {
		me.pruned, err = time.Now(), f.prune(ctx)
	}
	return false, err
}

func (me *membership) handle(kind, a, b string) {
	f := me.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	var key store.Digest
	if kind == "record" {
		f.learn(a, b)
	} else if kind == "reset" && len(a) >= len(key) && !strings.HasPrefix(a[len(key):], f.origin) && me.isNews(a[len(key):], a+b) {
		copy(key[:], a)
		me.member.WasReset(b, key)
	}
}

// isNews is true the first time for each Reset, and always for one that has no time.
func (me *membership) isNews(sender, event string) bool {
	if !strings.Contains(sender, "@") {
		return true
	}
	if me.told[event] || me.toldBefore[event] {
		return false
	}
	if me.told == nil || len(me.told) == maxEvents {
		me.told, me.toldBefore = map[string]bool{}, me.told
	}
	me.told[event] = true
	return true
}
