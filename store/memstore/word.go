package memstore

import "slices"

// A word is a slot's value: the index of a counter or, for a key that was seen
// once, the whole counter. Most keys of a flood are, and so cost one slot.
//
//	index:  62 bits of index, then 10
//	packed: 55 bits of expiry, 8 bits of profile, then 1
type word uint64

func indexWord(i int) word { return word(i)<<2 | 2 }

func (w word) packed() bool   { return w&1 != 0 }
func (w word) index() int     { return int(w >> 2) }
func (w word) expires() int64 { return int64(w >> 9) }
func (w word) profile() uint8 { return uint8(w >> 1) }

// A profile is what the packed counters of one limit have in common.
type profile struct {
	life  int64
	tag   uint32
	worth worth
}

const maxProfiles = 32 // they are searched one by one

// pack returns c as a word, or 0 if it has more to remember than one request, as a
// quota has in oldest.
func (sh *shard) pack(c *counter) word {
	if c.used != 1 || c.born != c.at || c.oldest > c.at || c.owes || c.pending() != 0 || c.worth == worthPinned {
		return 0
	}
	p := profile{c.expires - c.at, c.tag, c.worth}
	i := slices.Index(sh.profiles, p)
	if i < 0 {
		if i = len(sh.profiles); i == maxProfiles {
			return 0
		}
		sh.profiles = append(sh.profiles, p)
	}
	return word(c.expires)<<9 | word(i)<<1 | 1
}

// counterAt returns the counter of slot i, unpacked into buf if need be.
func (sh *shard) counterAt(i int, buf *counter) *counter {
	s := sh.slots[i]
	if !s.word.packed() {
		return sh.counters.at(s.word.index())
	}
	p := sh.profiles[s.word.profile()]
	at := s.word.expires() - p.life
	*buf = counter{born: at, at: at, oldest: at, expires: s.word.expires(), used: 1, worth: p.worth, tag: p.tag}
	return buf
}
