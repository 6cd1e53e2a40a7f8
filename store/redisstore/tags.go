package redisstore

import (
	"slices"
	"sync"

	"github.com/weir/weir/store"
)

// A part is the charges of one decision that share a tag.
type part struct {
	indexes []int
	charges []store.Charge
	digests []store.Digest
	shared  bool
}

// splitByTag puts the shared counters last, so that a refused client never touches them.
func splitByTag(charges []store.Charge, digests []store.Digest) []part {
	var parts []part
	for i, ch := range charges {
		j := slices.IndexFunc(parts, func(p part) bool { return tagOf(p.digests[0]) == tagOf(digests[i]) })
		if j < 0 {
			j, parts = len(parts), append(parts, part{shared: true})
		}
		p := &parts[j]
		p.indexes, p.charges, p.digests = append(p.indexes, i), append(p.charges, ch), append(p.digests, digests[i])
		p.shared = p.shared && (ch.Shared || ch.DryRun)
	}
	slices.SortStableFunc(parts, func(a, b part) int { return int(flag(a.shared)) - int(flag(b.shared)) })
	return parts
}

func (s *Store) applyAcrossTags(r request, charges []store.Charge, digests []store.Digest) {
	parts := splitByTag(charges, digests)
	if r.op == store.Take {
		s.takeInSteps(r, parts, charges)
	} else {
		var applying sync.WaitGroup
		for _, p := range parts[1:] {
			applying.Go(func() { s.applyPart(r, p) })
		}
		s.applyPart(r, parts[0])
		applying.Wait()
	}
	for _, p := range parts {
		for j, i := range p.indexes {
			charges[i].Result, charges[i].Provisional = p.charges[j].Result, p.charges[j].Provisional
		}
	}
}

// applyPart reports whether the part was answered, and otherwise marks its charges.
func (s *Store) applyPart(r request, p part) bool {
	err := s.step(r, true, p.charges, p.digests)
	for i := 0; err != nil && i < len(p.charges); i++ {
		if decides(r.op) {
			p.charges[i].Result = store.Result{}
		}
		p.charges[i].Err = err
	}
	return err == nil
}

// takeInSteps takes one tag at a time. The cost of an earlier step is Provisional,
// near its limit, until the last has admitted, so that it bans nobody if it comes
// back. given are the charges as the caller gave them.
func (s *Store) takeInSteps(r request, parts []part, given []store.Charge) {
	refusal, failed := store.Fits, false
	for i, p := range parts {
		for j := range p.charges {
			p.charges[j].Result = store.Result{}
		}
		switch refusal {
		case store.Fits:
			r.early = i < len(parts)-1
			failed = !s.applyPart(r, p) || failed
			refusal = refusalOf(p.charges)
		case store.Unsettled: // a later rule may know of a longer wait
			peek := r
			if peek.op, peek.early = store.Peek, false; !s.applyPart(peek, p) {
				for j := range p.charges {
					p.charges[j].Err = nil // the request is refused either way
				}
			}
		default:
		}
	}
	admitted := refusal == store.Fits && (!failed || r.plain)
	for _, p := range parts {
		if admitted {
			s.confirm(r, p, given)
		}
		for j, i := range p.indexes {
			if ch := &p.charges[j]; admitted || !ch.Taken {
				ch.Provisional = given[i].Provisional
			}
		}
		if r.plain && refusal != store.Fits {
			s.undo(r, p, given)
		}
	}
}

// confirm settles what an early step made Provisional, and does not wait. If that
// fails, the cost counts as spent after store.UnsettledFor.
func (s *Store) confirm(r request, p part, given []store.Charge) {
	var charges []store.Charge
	var digests []store.Digest
	for j, ch := range p.charges {
		if ch.Taken && ch.Provisional && !given[p.indexes[j]].Provisional {
			ch.Final = ch.Cost
			leaveOpen(&p.charges[j], ch.Cost) // the caller hears no more of it
			charges, digests = append(charges, ch), append(digests, p.digests[j])
		}
	}
	if charges == nil {
		return
	}
	c := s.newCall(store.Settle, false, charges, digests)
	c.begun, c.sharded = r.begun, true
	if b, err := s.routes.of(c.tag).post(r.timeout, c); err == nil {
		s.confirming[c.tag].Store(b)
	}
}

// undo gives back a step for a caller that will not.
func (s *Store) undo(r request, p part, given []store.Charge) {
	s.giveBack(r.ctx, p.charges)
	for j, i := range p.indexes {
		ch := &p.charges[j]
		if ch.Taken && ch.Limit.Count() > 0 {
			ch.Remaining, ch.Used = min(ch.Remaining+costOf(ch), ch.Granted().Capacity()), max(ch.Used-costOf(ch), 0)
			leaveOpen(ch, ch.Cost)
		}
		ch.Taken, ch.Provisional = false, given[i].Provisional
	}
}
