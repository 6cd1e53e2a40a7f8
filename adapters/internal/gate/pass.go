package gate

import (
	"net/http"
	"reflect"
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
	tickets []*core.Ticket  // of this pass and those around it; never changed in place
	header  Header          // of a foreign response
	metered bool            // in the outermost pass: the response's standing is Metered
	room    []core.Standing // for a gate that lists every limit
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

func idOf(h http.Header) unsafe.Pointer { return reflect.ValueOf(h).UnsafePointer() }

func shardOf(response unsafe.Pointer) *shard {
	return &shards[uint64(uintptr(response))*0x9e3779b97f4a7c15>>(64-shardBits)]
}

// beginPass returns a pass that starts with what the one around it has, if any.
func beginPass(response unsafe.Pointer, h Header) *pass {
	s := shardOf(response)
	s.mu.Lock()
	n := len(s.entries)
	s.entries = slices.Grow(s.entries, 1)[:n+1]
	e := &s.entries[n]
	if e.response = response; e.pass == nil {
		e.pass = &pass{shard: s, paid: []core.Paid{}} // core adds nothing to a nil list
	}
	p := e.pass
	p.header, p.metered = h, false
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

// noteUnit is for a standing that is about to be shown. It reports whether the one that the
// response has is Metered, which only a pass can remember. Requests, once shown, stay.
func noteUnit(response unsafe.Pointer, metered, first bool) (was bool) {
	s := shardOf(response)
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.entries, func(e entry) bool { return e.response == response }); i >= 0 && response != nil {
		outermost := s.entries[i].pass
		was = outermost.metered
		outermost.metered = metered && (first || was)
	}
	return was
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
