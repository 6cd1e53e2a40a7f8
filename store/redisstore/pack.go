package redisstore

import (
	"encoding/binary"
	"slices"
	"sync"
)

// A packer holds what packing a script needs, and is reused.
type packer struct {
	twins                       map[string]int // to an index of entries
	records, sets, terms, dates numbering
	tails                       []*call
	times                       []int
	body                        []byte
	lastUses                    []int // by record: the byte of body that says when it can be closed
}

// A numbering numbers distinct texts from 1, as Lua does.
type numbering struct {
	numbers map[string]int
	texts   []string
}

func (n *numbering) of(text string) int {
	if last := len(n.texts); last > 0 && n.texts[last-1] == text {
		return last
	}
	if n.numbers[text] == 0 {
		n.texts = append(n.texts, text)
		n.numbers[text] = len(n.texts)
	}
	return n.numbers[text]
}

func (n *numbering) reset() {
	for _, text := range n.texts {
		delete(n.numbers, text)
	}
	n.texts = n.texts[:0]
}

var packers = sync.Pool{New: func() any {
	p := &packer{twins: map[string]int{}}
	for _, n := range p.numberings() {
		n.numbers = map[string]int{}
	}
	return p
}}

func (p *packer) numberings() [4]*numbering {
	return [...]*numbering{&p.records, &p.sets, &p.terms, &p.dates}
}

// merge chains identical calls, and returns the first of each chain.
func (p *packer) merge(calls []*call) []*call {
	entries := make([]*call, 0, len(calls))
	p.tails, p.times = p.tails[:0], p.times[:0]
	for _, c := range calls {
		c.twin = nil
		if c.mergeable && len(calls) > 1 {
			if i, ok := p.twins[c.text]; ok {
				p.tails[i].twin, p.tails[i] = c, c
				p.times[i]++
				continue
			}
			p.twins[c.text] = len(entries)
		}
		entries, p.tails, p.times = append(entries, c), append(p.tails, c), append(p.times, 1)
	}
	clear(p.twins)
	return entries
}

// addCharges appends the charges of a call for so many callers, as lua/calls.lua reads them.
func (p *packer) addCharges(c *call, callers int) {
	put, start := binary.LittleEndian.AppendUint16, len(p.body)
	for rest := c.text; rest != ""; {
		var terms, name, setName, dates, amounts string
		terms, rest = cutField(rest)
		name, rest = cutField(rest)
		setName, rest = cutField(rest)
		dates, rest = cutField(rest)
		amounts, rest = cutField(rest)
		record, set := p.records.of(name), 0
		if setName != "" {
			set = p.sets.of(setName)
		} else if dates != "" {
			set = p.dates.of(dates)
		}
		p.body = append(put(put(put(put(p.body, uint16(record)), uint16(set)), uint16(p.terms.of(terms))), uint16(callers)), 0)

		// A decision ends with its first charge, and any other call with its last.
		if here := len(p.body) - 1; record > len(p.lastUses) {
			p.lastUses = append(p.lastUses, here)
		} else if p.lastUses[record-1] < start || !decides(c.op) {
			p.lastUses[record-1] = here
		}
		p.body = append(p.body, amounts...)
	}
}

// pack gives a script the keys, the input and the entries for its calls.
func (s *Store) pack(sc *script, calls []*call) {
	p := packers.Get().(*packer)
	defer packers.Put(p)
	sc.entries = p.merge(calls)
	p.body, p.lastUses = p.body[:0], p.lastUses[:0]
	for i, c := range sc.entries {
		p.addCharges(c, p.times[i])
	}
	for _, i := range p.lastUses {
		p.body[i] = 1
	}

	const roomForHeader = 24
	dates := appendAllDates(nil, p.dates.texts)
	input := s.appendClock(make([]byte, 0, roomForHeader+len(dates)+len(p.terms.texts)*termsSize+len(p.body)))
	input = binary.LittleEndian.AppendUint32(input, uint32(len(dates)))
	input = binary.LittleEndian.AppendUint32(input, uint32(len(p.terms.texts)*termsSize))
	input = append(input, dates...)
	for _, terms := range p.terms.texts {
		input = append(input, terms...)
	}
	input = append(input, p.body...)
	sc.input = input

	slices.Reverse(p.sets.texts) // the script counts them back from the first record
	sc.keys, sc.sets = slices.Concat(p.sets.texts, p.records.texts), len(p.sets.texts)
	for _, n := range p.numberings() {
		n.reset()
	}
}
