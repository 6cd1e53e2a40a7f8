package ledger

import (
	"hash/maphash"
	"iter"
	"math"
	"strings"
	"unique"
	"unsafe"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

const (
	// maxBytes caps all that an instance holds beside a shared store. Instance rules,
	// which are mostly a few counters, may take localBytes of it from the book.
	maxBytes   = 128 << 20
	localBytes = 64 << 20

	never = math.MaxFloat64
)

// A book holds the entries. It has a page for each first byte of a digest, so the
// counters of a page are all on one server, and any work on a page is short.
// It needs the ledger's lock.
type book struct {
	pages [256]page
	seed  maphash.Seed

	entries, owing  int
	bytes, maxBytes int64
	evictions       uint64
}

// A page is a hash table of chains. Go's map would take a quarter more memory,
// and could not find all counters of a key for a Reset.
type page struct {
	chains         []*entry
	entries, owing int
	soonest        float64 // no entry is idle before

	server
}

// An id names a counter as the stores do.
type id struct {
	rule  string
	key   store.Digest
	limit store.Limit // only its algorithm and window count
}

func counterOf(ch *store.Charge) id { return id{ch.Rule, ch.Digest, ch.Limit} }
func banOf(ch *store.Charge) id     { return id{ch.Rule, ch.Digest, store.Unlimited()} }

func (b *book) pageOf(key store.Digest) *page { return &b.pages[key[0]] }

func (b *book) chain(p *page, rule string, key store.Digest) **entry {
	hash := maphash.String(b.seed, rule) ^ maphash.Bytes(b.seed, key[:])
	return &p.chains[hash&uint64(len(p.chains)-1)]
}

// find returns nil for a counter that the book does not have.
func (b *book) find(c id) *entry {
	for e := range b.entriesOf(c.rule, c.key) {
		if l := e.limit(); l.Algorithm() == c.limit.Algorithm() && micros.Of(l.Window()) == micros.Of(c.limit.Window()) {
			return e
		}
	}
	return nil
}

// entriesOf yields the entries of a rule and key.
func (b *book) entriesOf(rule string, key store.Digest) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		p := b.pageOf(key)
		if p.entries == 0 {
			return
		}
		for e := *b.chain(p, rule, key); e != nil; e = e.next {
			if e.key == key && e.terms.Value().rule == rule && !yield(e) {
				return
			}
		}
	}
}

// open returns a counter's entry, which may be new, under its present limit.
func (b *book) open(c id, shared bool, now float64) *entry {
	e, t := b.find(c), terms{c.rule, c.limit, shared}
	if e != nil {
		if e.terms.Value() != t {
			e.changeTerms(t, now)
		}
		return e
	}
	p := b.pageOf(c.key)
	if p.entries >= 2*len(p.chains) {
		b.resize(p, max(2*len(p.chains), 1))
	}
	head := b.chain(p, c.rule, c.key)
	*head = &entry{next: *head, key: c.key, terms: unique.Make(t)}
	p.entries++
	b.entries++
	b.count(*head, 1)
	return *head
}

// changeTerms keeps what was used, which for a bucket means a new time to refill.
func (e *entry) changeTerms(t terms, now float64) {
	if kindOf(t.limit) == bucket {
		slower := float64(e.limit().Count()) / float64(t.limit.Count())
		e.until = now + max(e.until-now, 0)*slower
		if m := e.markFrom(0); m != nil {
			m.until = now + max(m.until-now, 0)*slower
		}
	}
	e.terms = unique.Make(t)
}

// edit must surround each change of an entry's marks, times or annex.
func (b *book) edit(e *entry, now float64, change func()) {
	b.count(e, -1)
	e.trim(now)
	change()
	e.compact(now)
	b.count(e, 1)
	p := b.pageOf(e.key)
	p.soonest = min(p.soonest, e.idleAt())
}

func (b *book) count(e *entry, sign int) {
	b.bytes += int64(sign) * e.bytes()
	if sign > 0 && e.owes() || sign < 0 && b.owes(e) {
		b.owing += sign
		b.pageOf(e.key).owing += sign
	}
}

// owes is e.owes outside an edit, without a look at the marks while nothing is owed.
func (b *book) owes(e *entry) bool { return b.owing > 0 && e.owes() }

func (b *book) resize(p *page, n int) {
	old := p.chains
	p.chains = make([]*entry, n)
	b.bytes += int64(n-len(old)) * int64(unsafe.Sizeof(old[0]))
	for _, e := range old {
		for e != nil {
			head, next := b.chain(p, e.terms.Value().rule, e.key), e.next
			e.next, *head, e = *head, e, next
		}
	}
}

// dropWhere drops the entries of a chain that are picked.
func (b *book) dropWhere(link **entry, picked func(*entry) bool) {
	for *link != nil {
		e := *link
		if !picked(e) {
			link = &e.next
			continue
		}
		b.count(e, -1)
		b.pageOf(e.key).entries--
		b.entries--
		*link, *e = e.next, entry{} // a payment may still point to it
	}
}

// forget drops every entry of a rule and key, and reports whether any was in use.
func (b *book) forget(rule string, key store.Digest, now float64) (found bool) {
	if p := b.pageOf(key); p.entries > 0 {
		b.dropWhere(b.chain(p, rule, key), func(e *entry) bool {
			named := e.key == key && e.terms.Value().rule == rule
			found = found || named && e.owed(now) > 0
			return named
		})
	}
	return found
}

// setLabel keeps what is needed to pay for a key, or to say that this was given
// up: the start of its shortened form and, only if the store needs that, the key.
func (e *entry) setLabel(key string, keepKey bool) {
	if e.label[0] == 0 {
		start, _, _ := strings.Cut(keytext.Shorten(key), "…")
		copy(e.label[:], start)
	}
	if keepKey && key != "" && e.extended().key == "" {
		e.annex.key = strings.Clone(key)
	}
}
