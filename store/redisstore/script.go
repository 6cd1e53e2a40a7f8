package redisstore

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/redis/go-redis/v9"
)

// A script is one run of the batch script. It is a command that go-redis never
// sends again by itself, since after an I/O error it may have run.
type script struct {
	*redis.StringCmd
	source  *source
	calls   []*call
	entries []*call // the first of each chain of twins
}

// NoRetry implements redis.Cmder.
func (*script) NoRetry() bool { return true }

// A packer holds what packing a script needs, and is reused.
type packer struct {
	twins                map[string]int // to an index of entries
	records, sets, terms numbering
	tails                []*call
	times                []int
	body                 []byte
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
	p.records.numbers, p.sets.numbers, p.terms.numbers = map[string]int{}, map[string]int{}, map[string]int{}
	return p
}}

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

func (s *Store) newScript(ctx context.Context, calls []*call) *script {
	p := packers.Get().(*packer)
	defer packers.Put(p)
	entries := p.merge(calls)
	put := binary.LittleEndian.AppendUint16
	body := p.body[:0]
	var needs features
	for i, c := range entries {
		needs |= c.needs
		body = put(put(append(body, byte(c.op)), uint16(p.times[i])), uint16(c.charges))
		for rest := c.text[1:]; rest != ""; {
			terms := rest[:termsSize]
			var record, set string
			record, rest = cutField(rest[termsSize:])
			set, rest = cutField(rest)
			setNumber := 0
			if set != "" {
				setNumber = p.sets.of(set)
			}
			body = put(put(put(body, uint16(p.records.of(record))), uint16(setNumber)), uint16(p.terms.of(terms)))
		}
	}
	p.body = body

	input := make([]byte, 0, headerSize+len(p.terms.texts)*termsSize+len(body))
	input = s.appendHeader(input, len(p.records.texts), len(p.terms.texts))
	for _, terms := range p.terms.texts {
		input = append(input, terms...)
	}
	keys := len(p.records.texts) + len(p.sets.texts)
	source := sourceFor(needs)
	args := append(make([]any, 0, keys+4), "evalsha", source.sha, keys)
	for _, names := range [][]string{p.records.texts, p.sets.texts} {
		for _, name := range names {
			args = append(args, name)
		}
	}
	p.records.reset()
	p.sets.reset()
	p.terms.reset()
	return &script{redis.NewStringCmd(ctx, append(args, append(input, body...))...), source, calls, entries}
}

// withSource returns the same run, for a server that does not have the script.
func (sc *script) withSource(ctx context.Context) *script {
	args := append([]any{"eval", sc.source.text}, sc.Args()[2:]...)
	return &script{redis.NewStringCmd(ctx, args...), sc.source, sc.calls, sc.entries}
}
