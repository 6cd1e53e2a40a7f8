package overload

import "math"

const (
	probeCut = 0.6  // takes the limit from headroom to where nothing queues
	fell     = 0.85 // a cut that lowers the response time to this share has shortened a queue

	// Probes are at least probeEvery seconds apart, and take at most a probeShare of the time.
	probeEvery = 5.0
	probeShare = 0.05
)

// A probe is one or more rounds of a [search] at a lowered limit, to measure the baseline.
type probe struct {
	start    seconds
	before   seconds // the response time at the last limit
	rate     float64 // requests a second that ended before the probe
	ended    int     // the route's count at the start
	first    bool    // this is the search's first round, and before is from a queue that was still growing
	draining bool    // more are in flight than the limit
	drained  seconds // requests that began earlier are left out
}

// drain notes that those in flight have come down to the limit.
func (p *probe) drain(r *route, now seconds) {
	p.draining, p.drained = false, now
	if !p.first {
		return
	}
	p.before, p.rate = max(p.before, r.recent), max(p.rate, r.rate())
	if n := r.ended - p.ended; n >= 32 && now-p.start > r.baseline {
		p.rate = float64(n) / (now - p.start) // the queue has kept the bottleneck busy
	}
}

// slowed reports whether the round's times are far above the baseline.
func (s *search) slowed() bool { return s.route.known && s.round.mean() > 4*s.route.baseline }

// probed ends a round of a probe.
func (s *search) probed(now seconds) {
	r, p, route := &s.round, s.probe, s.route
	took, inUse := r.mean(), float64(min(s.seats(), r.peak))
	asBefore := route.known && math.Abs(took-route.baseline) < max(2*r.doubt(), 0.05)*took
	mayQueue := took*(1+r.doubt()) < fell*p.before
	varies := r.spread() > steady
	if p.first { // with nothing sound to compare with, a second round is best, if it is cheap
		mayQueue = mayQueue && inUse >= fell*p.rate*took*(1+2*r.doubt()) || !varies && now-p.drained < cheapTrial
	}
	switch {
	case p.first && route.known && took < 1.2*s.slack()*route.baseline:
		route.score = 0 // the baseline still holds, and the next probe will check it
	case asBefore:
		route.settle((took+route.baseline)/2, r.spread())
	case mayQueue && inUse > 1:
		p.before, p.first = took, false
		s.try(now, inUse*probeCut)
		return
	case p.first && (varies && s.slowed() || took > 0.9*p.before):
		// There is no sign of a queue, so try all that is asked for.
		p.rate = max(p.rate, float64(s.asked)/(now-p.start))
		route.settle(took, r.spread())
	default:
		route.settle(took, r.spread())
	}
	s.probe, s.content = nil, false
	s.try(now, s.slack()*route.baseline*max(float64(s.seats())/max(took, 1e-9), p.rate))
	s.usual, s.nextProbe = 0, now+max(probeEvery, (now-p.start)/probeShare)
	if p.first { // one round is thin ground, so probe again soon, or at once if this limit proves too high
		s.usual, s.nextProbe = s.limit, now+max(probeEvery/2, 10*route.baseline)
	}
}
