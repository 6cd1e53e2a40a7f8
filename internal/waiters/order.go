package waiters

// byArrival is a list of waiters, the earliest first.
type byArrival struct{ front, back *Waiter }

// add searches from both ends. A newcomer belongs at the back, and a waiter who has
// been refused again or comes from another line usually belongs at the front.
func (l *byArrival) add(w *Waiter) {
	for first, last := l.front, l.back; ; first, last = first.next, last.previous {
		if last == nil {
			w.previous, w.next = nil, l.front
			break
		}
		if last.arrival < w.arrival {
			w.previous, w.next = last, last.next
			break
		}
		if first.arrival > w.arrival {
			w.previous, w.next = first.previous, first
			break
		}
	}
	l.link(w.previous, w)
	l.link(w, w.next)
	w.parked = true
}

func (l *byArrival) remove(w *Waiter) {
	l.link(w.previous, w.next)
	w.previous, w.next, w.parked = nil, nil, false
}

// link makes two waiters neighbours. nil stands for an end of the list.
func (l *byArrival) link(a, b *Waiter) {
	if a == nil {
		l.front = b
	} else {
		a.next = b
	}
	if b == nil {
		l.back = a
	} else {
		b.previous = a
	}
}
