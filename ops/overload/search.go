package overload

// headroom is the limit as a multiple of what the bottleneck can work on at once,
// and so also the response time as a multiple of the baseline.
const headroom = 1.3

// A search is the controller: it finds how many requests to let run at once.
//
// Take a pool of 10 connections and queries of 20 ms. With up to 10 requests in flight
// each takes 20 ms, the baseline, and more of them mean more served. Beyond 10 the
// others only wait, so times rise in proportion: 20 in flight take 40 ms, and no more
// are served. The best limit is just past that knee, and one measurement finds it:
//
//	next limit = in flight × baseline / response time × headroom
//
// Here that is 20 × 20/40 × 1.3 = 13. The search repeats this in rounds, each long
// enough to trust its mean. Below the knee the formula says only "more", so a round
// that finds no queue doubles the limit.
//
// All of it rests on the baseline, which cannot be seen while there is a queue: 40 ms
// may as well be a query that has become slower. A probe tells the two apart. It cuts
// the limit, round after round, until times stop falling, and what is left is the
// baseline. Nothing else raises the baseline during an incident, so it cannot drift
// up with the queue, and yet it follows a lasting change. A search begins with a probe,
// and repeats it every few seconds, or as soon as the times no longer fit the baseline.
//
// The times are those of one route, the one that queues. The limit is on all routes.
type search struct {
	route *route
	limit float64
	round round
	probe *probe // nil between probes

	asked   int     // how many of the route's requests have come
	usual   float64 // the limit that has suited the baseline; 0 until a round has found it
	tooMany int     // the last limit that had too long a queue
	content bool    // the route has no queue, so the bottleneck may be another's

	nextProbe, nextDoubling seconds
}

// A round measures the effect of one limit.
type round struct {
	sample
	from seconds // requests that end earlier are the last limit's, or only the quick ones
	peak int     // of those in flight
	held bool    // the limit has held up a request

	admitted, inFlight float64 // since from, of any route; and the sum of those in flight as each was
}

// newSearch begins with a probe, at the limit that the route's healthy past suggests.
func newSearch(r *route, now seconds, inFlight int) *search {
	s := &search{route: r, probe: &probe{start: now, before: r.recent, rate: r.rate(), ended: r.ended, first: true}}
	guess := s.slack() * max(r.rate(), r.usualRate) * r.baseline
	least := min(max(r.inFlight/8, fewInFlight), 32) // to have times to go by, if the work has become slower
	s.try(now, min(max(guess, float64(least)), float64(inFlight)*0.75))
	return s
}

func (s *search) seats() int { return int(s.limit) }

// slack is headroom, and more for times that vary.
func (s *search) slack() float64 { return headroom + min(s.route.spread, 1)/2 }

// try starts a round.
func (s *search) try(now seconds, limit float64) {
	s.limit, s.round = min(max(limit, 1), 1<<30), round{from: now + s.route.recent}
	if s.probe != nil {
		s.probe.draining = true
	}
}

// admitted is told of each request that is let in, of any route.
func (s *search) admitted(now seconds, inFlight int) {
	if s.round.peak = max(s.round.peak, inFlight); now >= s.round.from {
		s.round.admitted, s.round.inFlight = s.round.admitted+1, s.round.inFlight+float64(inFlight)
	}
	if s.probe != nil && s.probe.draining {
		s.probe.drain(s.route, now)
		s.round.from = now + s.route.recent*min(s.route.spread, 1)
	}
}

// ended is told of each of the route's requests that ends.
func (s *search) ended(began, now seconds) {
	r, p := &s.round, s.probe
	if now < r.from || p != nil && (p.draining || began < p.drained) {
		return
	}
	r.add(now - began)
	length := now - r.from
	if r.n < slowRun || length < r.mean() {
		return
	}
	known := r.doubt() < 0.06 || r.n >= 200 || r.n >= 30 && length > 0.5
	// A round that holds requests for no reason ends as soon as that is plain.
	easy := r.n >= 2*slowRun && r.mean()*(1+2*r.doubt()) < s.slack()*s.route.baseline
	switch {
	case p != nil && (known || p.first && (easy || s.slowed() || r.mean()*(1-r.doubt()) > 0.7*p.before)):
		s.probed(now)
	case p == nil && (known && r.n >= 2*slowRun || easy && r.held && s.route.spread > steady && r.mean() < 1.1*s.route.baseline):
		s.adjust(now)
	}
}

// adjust ends a round between probes.
func (s *search) adjust(now seconds) {
	r := &s.round
	if r.spread() < steady { // the work cannot take longer than it has just been seen to
		s.route.baseline = min(s.route.baseline, r.mean()*(1+2*r.doubt()))
	}
	ratio := max(r.mean(), tooFast) / max(s.route.baseline, tooFast)
	inUse := float64(min(s.seats(), r.peak+1))
	if s.route.spread < steady && r.admitted > 0 && ratio >= 1.1 { // on a busy CPU, a seat is often empty while the queue is unseen
		inUse = r.inFlight / r.admitted
	}
	next := inUse * s.slack() / (ratio * (1 - r.doubt()))
	s.content = ratio < 1.1
	quicker, slower := ratio*(1+2*r.doubt()) < 0.7, next < max(0.7*s.usual, 0.3*s.limit)
	switch {
	case !r.held && ratio <= s.slack():
		next = s.limit
	case quicker, !s.content && (slower || now >= s.nextProbe):
		before := r.mean()
		if r.held && slower { // times lag behind a limit that has risen, and the pace does not
			before = max(before, min(inUse*(now-r.from)/r.admitted, 2*before))
		}
		s.probe = &probe{start: now, before: before, rate: inUse / before}
		next = inUse * probeCut * headroom / s.slack()
	case s.content && now >= s.nextDoubling:
		next = 2 * float64(s.seats())
	case s.content:
		next = max(next, float64(min(s.seats()+1, s.tooMany-1)))
	case ratio > s.slack(): // keep below this for a while, or a limit of 1 would be 2 half of the time
		s.tooMany, s.nextDoubling = s.seats(), now+probeEvery/2
	}
	if s.usual == 0 {
		s.usual = min(next, s.limit)
	} else if next > s.usual {
		s.usual += (next - s.usual) / 10
	}
	s.try(now, next)
}

// starved reports whether the round has had too few of the route's requests to go by,
// for the given number of response times.
func (s *search) starved(now seconds, times float64) bool {
	draining := s.probe != nil && s.probe.draining
	return !draining && s.round.n < slowRun/2 && now-s.round.from > times*max(s.route.recent, tooFast)
}

// widen doubles the limit, for want of any response times to go by.
func (s *search) widen(now seconds) {
	s.probe, s.content = nil, true
	s.try(now, 2*s.limit)
}
