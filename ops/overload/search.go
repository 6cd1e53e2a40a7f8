package overload

import "math"

const (
	// headroom is the limit as a multiple of what the bottleneck can work on at once,
	// and so also the response time as a multiple of the baseline.
	headroom = 1.3

	probeCut = 0.6  // takes the limit from headroom to where nothing queues
	fell     = 0.85 // a probe that lowers the response time to this share has only shortened a queue

	// Probes are at least probeEvery seconds apart, and take at most a probeShare of the time.
	probeEvery = 5.0
	probeShare = 0.05
)

// A search finds the limit on requests in flight, by the response times of one route.
//
// Up to some number in flight, more requests mean more served. Beyond it they only
// wait, and response times rise in proportion. The search keeps them at headroom times
// the route's baseline.
//
// Slow responses may mean a queue, or slower work. A probe tells which: it lowers the
// limit until response times stop falling, and takes what is left as the baseline.
// Nothing else moves the baseline, so it cannot drift, and it follows a lasting change.
type search struct {
	route *route
	limit float64
	asked int     // how many of the route's requests have come
	usual float64 // the limit after the last probe, and as it has grown since

	content bool // the route has no queue, so the bottleneck may be another's

	round                   round
	probe                   *probe // nil between probes
	nextProbe, nextDoubling seconds
}

// A round measures the effect of one limit.
type round struct {
	sample
	from seconds // requests that end earlier are the last limit's, or only the quick ones
	peak int     // of those in flight
	held bool    // the limit has held up a request
}

// A probe is one or more rounds at a lowered limit.
type probe struct {
	start    seconds
	before   seconds // the response time at the last limit
	rate     float64 // requests a second that ended before the probe
	ended    int     // the route's count at the start
	first    bool    // this is the search's first round
	draining bool    // more are in flight than the limit
	drained  seconds // requests that began earlier are left out
}

// newSearch begins with a probe, at the limit that the route's baseline suggests.
func newSearch(r *route, now seconds, inFlight int) *search {
	s := &search{route: r, probe: &probe{start: now, before: r.recent, rate: r.rate(), ended: r.ended, first: true}}
	least := min(max(r.inFlight/8, fewInFlight), 32) // to have times to go by, if the work has become slower
	s.try(now, min(max(s.slack()*max(r.rate(), r.usualRate)*r.baseline, float64(least)), float64(inFlight)*0.75))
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
	s.round.peak = max(s.round.peak, inFlight)
	if p := s.probe; p != nil && p.draining {
		if p.first {
			p.before, p.rate = max(p.before, s.route.recent), max(p.rate, s.route.rate())
			if n := s.route.ended - p.ended; n >= 32 && now-p.start > s.route.baseline {
				p.rate = float64(n) / (now - p.start) // the queue has kept the bottleneck busy
			}
		}
		p.draining, p.drained = false, now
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
	easy := r.n >= 2*slowRun && r.mean()*(1+2*r.doubt()) < s.slack()*s.route.baseline
	switch {
	case p != nil && (known || p.first && (easy || r.mean()*(1-r.doubt()) > 0.7*p.before)):
		s.endProbe(now)
	case p == nil && (known && r.n >= 2*slowRun || easy && r.held && s.route.spread > steady && r.mean() < 1.1*s.route.baseline):
		s.adjust(now)
	}
}

func (s *search) endProbe(now seconds) {
	r, p, route := &s.round, s.probe, s.route
	inUse := min(s.seats(), r.peak)
	servesLess := p.first && float64(inUse) < 0.85*p.rate*r.mean()
	asBefore := route.known && math.Abs(r.mean()-route.baseline) < max(2*r.doubt(), 0.05)*r.mean()
	switch {
	case p.first && route.known && r.mean() < 1.2*s.slack()*route.baseline:
		route.score = 0 // the baseline still holds, and the next probe will check it
	case (r.mean()*(1+r.doubt()) < fell*p.before && !servesLess || p.first && now-p.drained < cheapTrial) && inUse > 1 && !asBefore:
		p.before, p.first = r.mean(), false
		s.try(now, float64(inUse)*probeCut)
		return
	case asBefore:
		route.settle((r.mean()+route.baseline)/2, r.spread())
	default:
		if p.first && r.mean() > 0.9*p.before { // there was no queue, so all that is asked for may fit
			p.rate = max(p.rate, float64(s.asked)/(now-p.start))
		}
		route.settle(r.mean(), r.spread())
	}
	s.probe, s.content = nil, false
	s.nextProbe = now + max(probeEvery, (now-p.start)/probeShare)
	if p.first {
		s.nextProbe = now + max(probeEvery/2, 10*route.baseline)
	}
	s.usual = s.slack() * route.baseline * max(float64(s.seats())/max(r.mean(), 1e-9), p.rate)
	if s.try(now, s.usual); !p.first {
		s.usual = 0
	}
}

// adjust ends a round between probes.
func (s *search) adjust(now seconds) {
	r := &s.round
	if r.spread() < steady {
		s.route.baseline = min(s.route.baseline, r.mean()*(1+2*r.doubt()))
	}
	ratio := max(r.mean(), tooFast) / max(s.route.baseline, tooFast)
	inUse := float64(min(s.seats(), r.peak+1))
	next := inUse * s.slack() / (ratio * (1 - r.doubt()))
	s.content = ratio < 1.1
	switch {
	case !r.held && ratio <= s.slack():
		next = s.limit
	case ratio*(1+2*r.doubt()) < 0.7, next < 0.7*s.usual && !s.content, now >= s.nextProbe && !s.content:
		s.probe = &probe{start: now, before: r.mean(), rate: inUse / r.mean()}
		next = inUse * probeCut * headroom / s.slack()
	case s.content && now >= s.nextDoubling:
		next = 2 * float64(s.seats())
	case ratio > s.slack():
		s.nextDoubling = now + 1
	}
	if s.usual == 0 {
		s.usual = min(next, s.limit)
	} else if s.probe == nil && next > s.usual {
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
