package gate

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/weir/weir/core"
)

// A pass is a request's time inside one middleware. A request can meet a policy
// again in that time: a handler dispatches it anew, or the policy is mounted
// twice. The inner pass then learns from the outer one what has been paid.
//
// The request's context would be the place for this, but that costs two
// allocations. So passes are listed by their response's header map, which every
// wrapper of a writer shares and no other request has, or by a like pointer of a foreign server.
type pass struct {
	shard   *shard
	blocks  blocks
	paid    []core.Paid
	tickets []*core.Ticket // of this pass and those around it; never changed in place
	header  Header         // of a foreign response
}

type entry struct {
	response unsafe.Pointer
	pass     *pass
}

// A shard lists passes in the order that they began. Spare ones lie past its length.
type shard struct {
	mu      sync.Mutex
	entries []entry
	_       [32]byte // fills a cache line
}

const shardBits = 10

var shards [1 << shardBits]shard

// beginPass returns a pass that starts with what the one around it has, if any.
func beginPass(response unsafe.Pointer, h Header) *pass {
	s := &shards[uint64(uintptr(response))*0x9e3779b97f4a7c15>>(64-shardBits)]
	s.mu.Lock()
	n := len(s.entries)
	s.entries = slices.Grow(s.entries, 1)[:n+1]
	e := &s.entries[n]
	if e.response = response; e.pass == nil {
		e.pass = &pass{shard: s, paid: []core.Paid{}} // core adds nothing to a nil list
	}
	p := e.pass
	p.header = h
	for i := n - 1; i >= 0 && response != nil; i-- {
		if outer := s.entries[i]; outer.response == response {
			p.paid, p.tickets, p.header = append(p.paid, outer.pass.paid...), outer.pass.tickets, outer.pass.header
			break
		}
	}
	s.mu.Unlock()
	return p
}

// HeaderAround returns the Header of the AdmitForeign that a request is in, or else h.
func HeaderAround(id unsafe.Pointer, h Header) Header {
	p := beginPass(id, h)
	defer p.end()
	return p.header
}

func (p *pass) end() {
	s := p.shard
	s.mu.Lock()
	p.paid, p.tickets, p.header = p.paid[:0], nil, nil
	last := len(s.entries) - 1
	for i := last; s.entries[last].pass != p; i-- {
		if s.entries[i].pass == p {
			copy(s.entries[i:], s.entries[i+1:])
			s.entries[last].pass = p
		}
	}
	s.entries[last].response = nil
	s.entries = s.entries[:last]
	s.mu.Unlock()
}
