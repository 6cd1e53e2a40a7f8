package memstore

import "sync"

// A shard is a table and its counters, under one lock. Its size is whole cache
// lines, and the first has all that every decision writes: with several cores,
// each line that is written must be fetched from another.
type shard struct {
	mu  sync.Mutex
	now int64 // of the latest step

	// The counter that open last returned: its id, and its slot or -1.
	openID   uint64
	openSlot int

	// The meter that was here last, and what it has counted since it came.
	meter *meter
	tally tally
	_     [8]byte

	table
	counters pages
	profiles []profile
	store    *Store

	unpacked     counter // stands in for a counter that is packed or new
	bucket       bucket
	counterBytes int64
	evictions    uint64
	generation   int64
	_            [40]byte // to whole cache lines
}

// advance returns the time of a step, which reads the clock before it takes the
// lock, to hold that less long. If a later reading got there first, it is that
// one: no counter sees time run backwards.
func (sh *shard) advance(now int64) int64 {
	sh.now = max(sh.now, now)
	return sh.now
}

func (sh *shard) resize(n int) {
	sh.store.tableBytes.Add(int64(n-len(sh.slots)) * slotBytes)
	sh.table.resize(n)
}

// open returns a key's counter, which is blank if it is new or whole again. It
// is valid until the next open, and a change must be followed by save.
func (sh *shard) open(hash uint64, tag uint32, now int64) *counter {
	id := hash ^ uint64(tag)
	c := &sh.unpacked
	sh.openID, sh.openSlot = id, -1
	if i, found := sh.find(id); found {
		switch w := sh.slots[i].word; {
		case !w.packed():
			if c := sh.counters.at(w.index()); c.expires > now {
				sh.openSlot = i
				return c
			}
			sh.remove(i)
		case w.expires() > now:
			sh.openSlot = i
			return sh.counterAt(i, c)
		default:
			sh.openSlot = i // the slot is used again
		}
	}
	*c = counter{born: now, at: now, oldest: now, tag: tag}
	return c
}

// save keeps the open counter, and reports whether that took more memory.
func (sh *shard) save(c *counter, now int64) (grew bool) {
	return (c == &sh.unpacked || c.grown || c.expires <= now) && sh.place(c, now)
}

// place is save for a counter that is new, larger or whole again.
func (sh *shard) place(c *counter, now int64) (grew bool) {
	grew = sh.account(c)
	switch {
	case c.expires <= now:
		if sh.openSlot >= 0 {
			sh.remove(sh.openSlot)
			if sh.filled == 0 { // a held slot has no expiry, so no sweep may be due
				sh.store.sweepBy(now, now)
			}
		}
		return false
	case c != &sh.unpacked:
		return grew
	}

	if sh.openSlot < 0 && sh.full() {
		grew = len(sh.slots) < sh.store.maxSlots
		sh.makeRoom(sh.openID, now)
	}
	w := sh.pack(c)
	if w == 0 {
		w = indexWord(sh.counters.len())
		c.recount()
		sh.counters.push(sh.openID, c)
		sh.addBytes(c.bytes())
	}
	if sh.openSlot >= 0 {
		sh.slots[sh.openSlot].word = w
	} else {
		sh.insert(slot{sh.openID, w})
		sh.store.sweepBy(c.expires, now)
	}
	return grew || !w.packed()
}

// account notes what the open counter's annex has grown by.
func (sh *shard) account(c *counter) (grew bool) {
	if !c.grown || c == &sh.unpacked {
		return false
	}
	more := c.recount()
	if more != 0 {
		sh.addBytes(more)
	}
	return more > 0
}

func (sh *shard) addBytes(n int64) {
	sh.counterBytes += n
	sh.store.counterBytes.Add(n)
}

// remove drops slot i and its counter. Other slots and counters may move.
func (sh *shard) remove(i int) {
	w := sh.slots[i].word
	sh.delete(i)
	if w.packed() {
		return
	}
	gap := w.index()
	sh.addBytes(-sh.counters.at(gap).bytes())
	if sh.counters.remove(gap); gap < sh.counters.len() {
		moved, _ := sh.find(sh.counters.ids[gap])
		sh.slots[moved].word = w
	}
}

// removeKey drops every counter of a rule and key, and reports whether any was in use.
func (sh *shard) removeKey(hash uint64, now int64) (found bool) {
	if sh.filled == 0 {
		return false
	}
	for i := sh.home(hash); sh.slots[i].word != 0; {
		if c := sh.counterAt(i, &sh.unpacked); sh.slots[i].id^uint64(c.tag) == hash {
			found = found || c.expires > now
			sh.remove(i)
		} else {
			i = sh.next(i)
		}
	}
	return found
}
