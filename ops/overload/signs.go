package overload

import "math"

// A stretch is some requests that ended in a span of time.
type stretch struct {
	sample
	from, to seconds
	inFlight int // at its start, and once it is over at its end
}

func (s *stretch) rate() float64 { return s.n / (s.to - s.from) }

// worthTrying reports whether a few slow requests are ground enough to try a limit. That
// is early, and often a false alarm, so it is only for when the trial does little harm.
func (r *route) worthTrying(took seconds) bool {
	n, usual := float64(r.inFlight), max(r.usualInFlight, float64(r.first.inFlight))
	run := slowRun
	if r.spread < steady && n > 3*usual && r.inFlight > r.atFirst {
		run /= 2
	} else if r.spread >= steady && r.baseline > cheapTrial/2 {
		run *= 2
	}
	crowded := n > usual+4*math.Sqrt(usual) && r.inFlight >= r.atFirst-2 // a burst that drains needs no limit
	return r.known && r.score >= run && crowded && max(took, r.latest.mean(), r.first.mean()) < max(cheapTrial, 16*r.baseline)
}

// worsens reports whether slow requests have become twice as slow again, while no more
// of them end. Work whose times vary widely can do that by chance, so then requests
// must also be piling up. With learn, times that stay as slow become the baseline.
func (r *route) worsens(now, took seconds, learn bool) bool {
	s, first := &r.latest, &r.first
	if s.add(took); s.n < 16 || now-s.from < s.mean()/4 || s.jitter() > steady && s.n < 64 {
		return false
	}
	growth := float64(r.inFlight-s.inFlight) / s.n
	piles, drains := growth > 0.5, growth < -0.25
	s.to, s.inFlight = now, r.inFlight
	worse := first.n > 0 && s.mean() > 2*first.mean() && s.rate() < 1.3*first.rate() && (piles || s.jitter() <= steady && !drains)
	if learn && first.n > 0 && now-first.to > max(1, 3*s.mean()) && s.mean() < 1.25*first.mean() && !piles {
		r.adopt(s.mean(), s.spread())
	} else if first.n == 0 || s.rate() > 1.5*first.rate() {
		*first = *s
	}
	r.latest = stretch{from: now, inFlight: r.inFlight}
	return worse
}

// spared reports whether the route is as quick as ever, and far quicker than one that
// queues. It cannot be using the bottleneck, so holding it would help nobody.
func (r *route) spared(queued *route) bool {
	return r.known && r.score == 0 && 10*r.recent < queued.baseline
}
