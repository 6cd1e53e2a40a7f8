package redisstore

// While a Cluster moves a hash slot, a node runs a script only if all of its keys
// are there, or if it has just one. A session's keys would keep nearly every call
// from running, so each call then goes alone, in a bare script without them.
//
// A bare script is not safe to repeat: if its connection fails too, it may count
// twice, or count though its caller got an error.

func (sc *script) isBare() bool { return sc.number == 0 }

// splitMoving replaces the scripts that met a moving slot, and reports whether there were any.
func (s *Store) splitMoving(b *batch) (found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, sc := range b.scripts {
		if b.ended || sc.answered || !sc.moving || sc.isBare() {
			continue
		}
		calls := sc.calls
		sc.calls, found = nil, true
		sc.conclude(nil)
		for i, c := range calls {
			if isPoll(c) {
				c.fail(nil)
				continue
			}
			bare := &script{batch: b, calls: calls[i : i+1], session: sc.session}
			s.pack(bare, bare.calls)
			b.scripts = append(b.scripts, bare)
		}
	}
	return found
}
