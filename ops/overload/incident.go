package overload

import (
	"hash/maphash"
	"time"

	"github.com/weir/weir/internal/guard"
)

// An incident is the time for which a limit is in force. Most are false alarms or
// bursts: a few requests are held for a moment, and none is shed. Its methods need
// the shedder's lock.
type incident struct {
	*shedder
	search  *search
	queue   queue
	clients *clients // nil until a request has a key

	reviewedAt, heldAt, overAt seconds
	offered                    bool // the search's route has had a request admitted in this generation
	announced                  bool
	credit                     int // in a dry run, requests that have ended less those it would have admitted
	timerSet                   bool
}

func newIncident(s *shedder, r *route) *incident {
	s.seats.turn(s.now)
	s.seats.supply()
	return &incident{shedder: s, search: newSearch(r, s.now, s.seats.taken()), reviewedAt: s.now, heldAt: s.now, overAt: s.now}
}

// arrive admits a request, sheds it, or returns its place in the queue.
func (in *incident) arrive(t *seat, priority int, key string) (guard.Answer, *waiter) {
	r := rank{priority: priority}
	if key != "" {
		if in.clients == nil {
			in.clients = &clients{seed: maphash.MakeSeed(), halvedAt: in.now}
		}
		r.lightness = in.clients.lightness(key, in.now)
	}
	if t.route.spared(in.search.route) && !in.queue.outranked(r) {
		in.enter(t)
		return guard.Answer{Pass: t}, nil
	}
	if t.route == in.search.route {
		in.search.asked++
	}
	l := in.queue.arrive(r)
	switch {
	case in.dryRun:
		return in.pretend(t, l, priority), nil
	case in.queue.waiting == 0 && in.hasRoom() && !in.queue.sheds(l):
		in.seat(t)
		return guard.Answer{Pass: t}, nil
	}
	in.heldAt, in.search.round.held = in.now, true
	if in.queue.outranked(l.rank) && (in.queue.waiting > 0 || !in.hasRoom()) {
		in.countShed(priority)
		return guard.Answer{RetryAfter: retryAfter}, nil
	}
	w := &waiter{seat: t, priority: priority, answered: make(chan struct{})}
	in.queue.add(l, w)
	if in.hasRoom() && in.queue.sheds(l) { // one of a batch, in which Go's poller puts the newest first
		l.waiters.MoveToFront(w.place)
	}
	return guard.Answer{Pass: t}, w
}

// pretend answers in a dry run. That cannot try a limit, so it takes the pace at which
// requests end for the capacity.
func (in *incident) pretend(t *seat, l *level, priority int) guard.Answer {
	in.admit(t)
	if in.queue.outranked(l.rank) || in.queue.sheds(l) && in.credit <= 0 {
		in.countShed(priority)
		return guard.Answer{Pass: t, RetryAfter: retryAfter}
	}
	in.credit = max(in.credit-1, -maxCredit)
	return guard.Answer{Pass: t}
}

const maxCredit = 32

func (in *incident) hasRoom() bool { return in.seats.taken() < in.search.seats() }

func (in *incident) seat(t *seat) {
	in.admit(t)
	in.offered = in.offered || t.route == in.search.route
	in.search.admitted(in.now, in.seats.taken())
}

// ended is told of each request that has run. queues is what its route makes of it.
func (in *incident) ended(t *seat, seated, queues bool) {
	switch {
	case in.dryRun:
		in.credit = min(in.credit+1, maxCredit)
	case t.route == in.search.route:
		if seated {
			in.search.ended(t.began, in.now)
		}
	case queues && in.search.content, t.route.score >= slowRun && in.search.starved(in.now, 3):
		in.search = newSearch(t.route, in.now, in.seats.taken()+in.queue.waiting)
	}
}

// dispatch sheds the waiters whose time is up, and gives the free seats to others.
func (in *incident) dispatch() {
	if in.queue.waiting == 0 {
		return
	}
	// Even a level that is shed waits a moment, so that a seat never stands empty.
	moment := in.search.route.baseline / 2
	in.queue.expire(in.now-moment, in.now-2*in.span(gracePeriod), func(w *waiter) { in.answer(w, false) })
	for in.queue.waiting > 0 && in.hasRoom() {
		in.answer(in.queue.next(), true)
	}
	if in.queue.waiting == 0 || in.timerSet {
		return
	}
	in.timerSet = true
	time.AfterFunc(duration(min(max(moment, 0.002), reviewEvery)), func() {
		in.lock()
		defer in.unlock()
		in.timerSet = false
	})
}

func (in *incident) answer(w *waiter, admitted bool) {
	in.queue.remove(w)
	if w.admitted = admitted; admitted {
		in.seat(w.seat)
	} else {
		in.countShed(w.priority)
	}
	close(w.answered)
}

// end lifts the limit.
func (in *incident) end() {
	for in.queue.waiting > 0 {
		in.answer(in.queue.next(), true)
	}
	in.incident = nil
	if log := in.log; in.announced {
		in.news = func() { log.Info("weir: no longer overloaded; nothing is shed") }
	}
}

func duration(s seconds) time.Duration { return time.Duration(s * 1e9) }
