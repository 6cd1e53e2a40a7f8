package memstore

import "slices"

// pages is a list of counters without gaps. Its first page grows as a slice does,
// and the others come whole, so that a long list is never copied.
type pages struct {
	list [][]counter
	ids  []uint64 // of each counter's slot
}

// pageSize leaves room in 4 KiB for the allocator's header.
const pageSize = 63

func (p *pages) len() int { return len(p.ids) }

func (p *pages) at(i int) *counter {
	if i < pageSize {
		return &p.list[0][i]
	}
	return &p.list[i/pageSize][i%pageSize]
}

func (p *pages) push(id uint64, c *counter) {
	page := p.len() / pageSize
	if page == len(p.list) {
		p.list = append(p.list, make([]counter, 0, min(page, 1)*pageSize))
	}
	p.ids, p.list[page] = append(p.ids, id), append(p.list[page], *c)
}

// remove fills the place of counter i with the last one.
func (p *pages) remove(i int) {
	last := p.len() - 1
	*p.at(i), p.ids[i] = *p.at(last), p.ids[last]
	page, place := last/pageSize, last%pageSize
	p.ids, p.list[page] = p.ids[:last], slices.Delete(p.list[page], place, place+1)
	if place == pageSize/2 { // not at once, or a list that hovers at a page's end would allocate
		p.list = slices.Delete(p.list, page+1, len(p.list))
	}
	if cap(p.ids) > 2*last+minSlots {
		p.ids, p.list = slices.Clone(p.ids), slices.Clone(p.list)
		p.list[0] = slices.Clone(p.list[0])
	}
}
