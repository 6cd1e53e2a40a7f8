package overload

import "math"

// seconds is a span, or a time since the shedder was made.
type seconds = float64

const (
	firstSamples = 8    // give a route its first baseline
	baselineAge  = 10.0 // seconds in which the baseline follows a healthy route
	steady       = 0.25 // the spread of times that are much alike
	slowRun      = 6    // slow requests, less fast ones, that raise a suspicion
	fewInFlight  = 4    // fewer are no queue

	// Trying a limit holds requests for a few response times. Up to cheapTrial that
	// does no harm. Below tooFast, any hiccup would look like a queue.
	cheapTrial = 0.25
	tooFast    = 0.0005

	longest = 30.0 // seconds; what takes longer is a stream, and says nothing of a queue
)

// A route watches the response times of one kind of request for signs of a queue.
//
// A request is slow if it takes twice the baseline, or less if the route's times are
// steady. The baseline is a mean, and fewer than half of any times can be over twice
// their mean. So however a route mixes quick and slow work, most of it is slow only
// when something has changed.
type route struct {
	inFlight, ended int
	endedAt         seconds

	// Of the last few requests:
	recent, gap seconds // their time, and the time between their ends

	// Of the route when it has no queue:
	baseline      seconds
	spread        float64
	usualInFlight float64
	usualRate     float64
	known         bool // there have been enough requests to tell
	early         stretch
	unfollowed    seconds

	score         int     // up for a slow request, down for a fast one
	first, latest stretch // since score last left 0
	atFirst       int     // how many were in flight then
}

// rate returns how many requests end in a second.
func (r *route) rate() float64 { return 1 / max(r.gap, 1e-6) }

// observe counts a request that has ended, and reports whether the route seems to queue.
// With learn, its time goes into the baseline.
func (r *route) observe(now, took seconds, learn bool) bool {
	if r.ended++; r.ended == 1 {
		r.recent, r.endedAt, r.early.from = took, now-took, now-took
	}
	gap := now - r.endedAt
	r.endedAt = now
	// The caps keep the end of a stream, or of a quiet spell, from counting for much.
	r.recent += (min(took, 4*max(r.recent, tooFast)) - r.recent) / 8
	r.gap += (min(gap, r.recent) - r.gap) / float64(min(r.ended, 16))
	slow := took > max(min(1.4+2*r.spread, 2)*r.baseline, tooFast) && r.ended > firstSamples
	if !r.known {
		r.learnFirst(now, min(took, 16*max(r.recent, tooFast)))
	} else if learn {
		r.follow(gap, took)
	}
	if !slow {
		r.score = max(r.score-1, 0)
		return false
	}
	if r.score == 0 {
		r.first, r.latest, r.atFirst = stretch{}, stretch{from: now, inFlight: r.inFlight}, r.inFlight
	}
	r.score = min(r.score+1, 2*slowRun)
	worse := r.worsens(now, took, learn) && r.score >= slowRun
	return r.inFlight >= fewInFlight && took < longest && (worse || r.worthTrying(took))
}

// follow moves what is usual toward the present, by the time that has passed.
func (r *route) follow(gap, took seconds) {
	if r.unfollowed += gap; r.unfollowed < tooFast { // a busy route has samples to spare
		return
	}
	weight := min(r.unfollowed/max(baselineAge, 100*r.baseline), 1.0/32)
	r.unfollowed = 0
	r.baseline += (min(took, 4*max(r.baseline, tooFast)) - r.baseline) * weight
	r.spread += (1.25*min(math.Abs(took-r.baseline)/max(r.baseline, tooFast), 3) - r.spread) * weight
	r.usualInFlight += (float64(r.inFlight) - r.usualInFlight) * weight
	r.usualRate += (r.rate() - r.usualRate) * weight
}

// learnFirst finds the first baseline. The first requests to end are the quick ones, so
// times that vary must be watched for longer. If they only grow, worsens will tell.
func (r *route) learnFirst(now, took seconds) {
	s := &r.early
	if s.add(took); s.n <= firstSamples {
		r.baseline, r.spread = s.mean(), 1
	}
	switch {
	case s.n < firstSamples:
	case s.jitter() < steady/2 && r.baseline < cheapTrial/2, s.jitter() < steady && s.n >= 3*firstSamples:
		r.adopt(r.baseline, s.jitter())
	case (s.doubt() < 0.15 || s.n >= 200) && now-s.from > 8*s.mean():
		r.adopt(s.mean(), s.spread())
	}
}

// settle gives the route a baseline that was measured without a queue.
func (r *route) settle(baseline seconds, spread float64) {
	r.baseline, r.spread, r.known, r.score = baseline, spread, true, 0
}

// adopt takes the present state of the route for its usual one.
func (r *route) adopt(baseline seconds, spread float64) {
	r.settle(baseline, spread)
	r.usualRate = r.rate()
	r.usualInFlight = min(float64(r.inFlight), r.usualRate*baseline)
}
