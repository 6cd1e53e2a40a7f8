package ledger

import (
	"bytes"
	"encoding/hex"
	"math"
	"strings"
	"time"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/store"
)

// maxLossLines is how many losses are logged one by one in a minute.
const maxLossLines = 1000

// losses is the account of what the store was owed and will never get.
type losses struct {
	amount uint64
	lines  [][]any // to be logged once the lock is free

	minuteEnd float64
	logged    int
}

func (s *shared) noteGivenUp(rule, key string, amount float64, why string) {
	l := &s.losses
	l.amount += uint64(math.Abs(amount))
	if now := s.now(); now >= l.minuteEnd {
		l.minuteEnd, l.logged = now+span(time.Minute), 0
	}
	if l.logged++; l.logged <= maxLossLines {
		l.lines = append(l.lines, []any{"rule", rule, "key", key, "amount", int64(amount), "why", why})
	}
	if l.logged == maxLossLines+1 {
		l.lines = append(l.lines, []any{"why", "there is more, which for a minute only the metrics count"})
	}
}

// giveUp accounts for what an entry owes.
func (s *shared) giveUp(e *entry, now float64, why string) {
	if amount := e.owed(now); amount > 0 {
		s.noteGivenUp(e.terms.Value().rule, e.shown(), amount, why)
	}
}

// giveUpSettlements logs a refund, and a release, as a negative amount.
func (s *shared) giveUpSettlements(charges []store.Charge, why string) {
	for i := range charges {
		ch := &charges[i]
		if isSlot(ch) {
			s.noteGivenUp(ch.Rule, keytext.Shorten(ch.Key), -1, why)
		} else if ch.Final != ch.Cost {
			s.noteGivenUp(ch.Rule, keytext.Shorten(ch.Key), float64(ch.Final-ch.Cost), why)
		}
	}
}

// giveUpAll is the end of Close. The entries stay, since they still limit.
func (s *shared) giveUpAll(now float64) {
	const why = "the store did not answer while the limiter closed"
	for _, charges := range s.settlements {
		s.giveUpSettlements(charges, why)
	}
	s.settlements = nil
	unanswered := map[*payment]bool{}
	for _, p := range s.paying {
		unanswered[p] = true
	}
	for p := range unanswered {
		for _, it := range p.items {
			if !it.dropped() && it.amount != 0 {
				s.noteGivenUp(it.terms.Value().rule, it.shown(), it.amount, why+"; it may have got this")
			}
		}
	}
	for i := range s.book.pages {
		for _, e := range s.book.pages[i].chains {
			for ; e != nil && s.book.owing > 0; e = e.next {
				s.giveUp(e, now, why)
			}
		}
	}
}

// shown returns the shortened key, from the label and the digest.
func (e *entry) shown() string {
	start := strings.ToValidUTF8(string(bytes.TrimRight(e.label[:], "\x00")), "")
	if e.key == globalDigest || store.DigestOf(start) == e.key {
		return start
	}
	return start + "…" + hex.EncodeToString(e.key[:3])
}
