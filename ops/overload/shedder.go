package overload

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

const (
	retryAfter    = time.Second
	maxPriorities = 16 // that are counted apart
)

// A shedder is the guard behind a [Rule]. While the service is healthy it only times
// requests. When a [route] seems to queue, an [incident] begins: a [search] finds the
// limit, and a [queue] decides which of the requests over it wait and which are shed.
type shedder struct {
	priority func(keyfunc.Request) int // may be nil
	log      *slog.Logger
	born     time.Time

	mu        sync.Mutex
	now       seconds
	routes    routes
	inFlight  int
	seats     seats
	scheduler scheduler
	dryRun    bool
	incident  *incident // nil while healthy
	shed      map[int]uint64
	news      func() // logs, once mu is free
}

func newShedder(priority func(keyfunc.Request) int, log *slog.Logger) *shedder {
	return &shedder{priority: priority, log: log, born: time.Now(), routes: routes{}, shed: map[int]uint64{0: 0}}
}

func (s *shedder) clock() seconds { return float64(time.Since(s.born)) * 1e-9 }

// lock also brings the shedder up to the present.
func (s *shedder) lock() {
	now := s.clock()
	s.mu.Lock()
	before := s.now
	if s.now = max(now, before); s.incident != nil {
		s.incident.advance(s.now - before)
	}
}

func (s *shedder) unlock() {
	if s.incident != nil {
		s.incident.dispatch()
	}
	news := s.news
	if news != nil {
		s.news = nil
		defer news()
	}
	s.mu.Unlock()
}

// Enter implements guard.Guard.
func (s *shedder) Enter(ctx context.Context, e guard.Entry) (guard.Answer, error) {
	pattern, writes := "", false
	if e.Request.HTTP != nil {
		method := e.Request.Method()
		pattern, writes = keyfunc.Request(request.NewView(e.Request)).Route(), method != http.MethodGet && method != http.MethodHead
	}
	priority := 0
	if s.lock(); s.incident != nil && s.priority != nil {
		s.mu.Unlock() // the user's function may be slow, or panic
		priority = s.priorityOf(ctx, e.Request)
		s.lock()
	}
	if e.DryRun != s.dryRun {
		if s.dryRun = e.DryRun; s.incident != nil {
			s.incident.end()
		}
	}
	t := s.seats.get()
	t.shedder, t.route, t.began = s, s.routes.find(pattern, writes), s.now
	answer, yields := guard.Answer{Pass: t}, s.incident != nil || s.scheduler.crowded(s.now)
	var w *waiter
	if s.incident == nil {
		s.admit(t)
	} else {
		answer, w = s.incident.arrive(t, priority, e.Key)
	}
	if w != nil && s.incident.hasRoom() && s.incident.queue.sheds(w.level) {
		// Requests come off the network in batches. The best of them should get the seat, not the first.
		s.mu.Unlock()
		runtime.Gosched()
		s.lock()
	}
	s.unlock()
	if w != nil {
		if err := s.await(ctx, w); err != nil {
			return guard.Answer{}, err
		} else if !w.admitted {
			return guard.Answer{RetryAfter: retryAfter}, nil
		}
	}
	if yields && answer.Pass != nil {
		runtime.Gosched() // see scheduler
	}
	return answer, nil
}

// priorityOf gives a direct call a blank request, which has its context's values.
func (s *shedder) priorityOf(ctx context.Context, state *request.State) int {
	if state.HTTP == nil {
		blank, _ := http.NewRequestWithContext(ctx, http.MethodGet, "/", http.NoBody) // constant and valid
		state = &request.State{HTTP: blank}
	}
	return s.priority(keyfunc.Request(request.NewView(state)))
}

func (s *shedder) await(ctx context.Context, w *waiter) error {
	select {
	case <-w.answered:
		return nil
	case <-ctx.Done():
	}
	s.lock()
	defer s.unlock()
	if w.level == nil {
		return nil
	}
	s.incident.queue.remove(w)
	return ctx.Err()
}

// enter lets a request in without counting it against the limit.
func (s *shedder) enter(t *seat) {
	t.began, t.generation = s.now, unseated
	t.route.inFlight++
	s.inFlight++
}

func (s *shedder) admit(t *seat) {
	s.enter(t)
	s.seats.take(t)
}

func (s *shedder) leave(t *seat, ran bool) {
	s.lock()
	defer s.unlock()
	t.route.inFlight--
	s.inFlight--
	seated := s.seats.free(t)
	s.seats.put(t) // nobody takes it while we hold the lock
	if !ran {
		return
	}
	in := s.incident
	queues := t.route.observe(s.now, s.now-t.began, in == nil || s.dryRun && !in.queue.shedding)
	switch {
	case in != nil:
		in.ended(t, seated, queues)
	case queues:
		s.incident = newIncident(s, t.route)
	}
}

// countShed counts a priority beyond the first few with the nearest below it, or the lowest.
func (s *shedder) countShed(priority int) {
	if _, ok := s.shed[priority]; !ok && len(s.shed) >= maxPriorities {
		known := slices.Sorted(maps.Keys(s.shed))
		i, _ := slices.BinarySearch(known, priority)
		priority = known[max(i-1, 0)]
	}
	s.shed[priority]++
}

// Load implements guard.Shedder.
func (s *shedder) Load() guard.Load {
	s.lock()
	defer s.unlock()
	load := guard.Load{InFlight: s.inFlight, Shed: maps.Clone(s.shed)}
	if in := s.incident; in != nil {
		load.Waiting, load.Shedding = in.queue.waiting, in.queue.shedding
		if !s.dryRun {
			load.Limit = in.search.seats()
		}
	}
	return load
}
