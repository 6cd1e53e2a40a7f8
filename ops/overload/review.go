package overload

// In seconds. Each is longer for a slow route.
const (
	gracePeriod = 1.0  // that a level may ask for too much, before it is shed
	reviewEvery = 0.2  // which levels are shed
	calmFor     = 0.25 // with no request held, before the limit is lifted
)

// span is the unit of the incident's clocks: a few response times, or least.
func (in *incident) span(least seconds) seconds {
	if in.dryRun { // nothing stops the recent ones from growing
		return max(least, 4*in.search.route.baseline)
	}
	return max(least, 4*in.search.route.recent)
}

// advance does what is due, now that some time has elapsed.
func (in *incident) advance(elapsed seconds) {
	in.seats.elapse(elapsed, in.search.seats())
	if in.queue.waiting > 0 {
		in.heldAt, in.search.round.held = in.now, true
	}
	if since := in.seats.turnedAt; in.now-since >= in.span(0.01) && !in.dryRun {
		// With no word from the route there is no ground for the limit, unless it
		// has stalled in the middle of an overload.
		silent := in.search.route.endedAt < since || in.search.starved(in.now, 12)
		stalled := in.queue.shedding && in.offered
		if silent && in.search.round.held && !stalled {
			in.search.widen(in.now)
		}
		in.seats.turn(in.now)
		in.offered = false
	}
	if in.search.probe != nil && !in.dryRun {
		in.skipReview()
	} else if length := in.now - in.reviewedAt; length >= in.span(gracePeriod) || length >= in.span(2*reviewEvery)/2 && in.queue.arrived >= 20 {
		in.review()
	}
	calm := in.span(calmFor)
	if in.announced {
		calm = in.span(gracePeriod)
	}
	// A busy service holds a request now and then for as long as there is a limit.
	fits := in.now-in.overAt >= 2*in.span(gracePeriod) && in.queue.waiting < in.search.seats()
	if fits || !in.dryRun && in.now-in.heldAt >= calm && in.queue.waiting == 0 {
		in.end()
	}
}

// skipReview leaves out the time of a probe: a limit that is low on purpose is no reason to shed.
func (in *incident) skipReview() {
	in.seats.supply()
	in.queue.skip(in.now - in.reviewedAt)
	in.reviewedAt, in.overAt = in.now, in.now
}

func (in *incident) review() {
	ended := in.seats.freed
	supply := in.seats.supply()
	if in.dryRun {
		supply = 1.25 * float64(ended+1)
	}
	in.queue.review(supply, in.reviewedAt, in.now-in.span(gracePeriod))
	if in.reviewedAt = in.now; in.queue.over() {
		in.overAt = in.now
	}
	if in.queue.shedding && !in.announced && !in.dryRun {
		in.announced = true
		log, limit, usual := in.log, in.search.seats(), duration(in.search.route.baseline)
		in.news = func() { log.Warn("weir: overloaded; shedding requests", "limit", limit, "baseline", usual) }
	}
}
