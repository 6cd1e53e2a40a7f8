package main

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A score is how one limiter did. A request that timed out counts as admitted, since it
// was not told otherwise.
type score struct {
	limiter        string
	served, top    float64 // shares of the capacity, and of the top priority's requests
	settled, early time.Duration
	recovery       time.Duration // from the end of the surge to the last request that was not served
	shedBefore     int
}

func (s *scenario) score(limiter string, results []result) score {
	sc := score{limiter: limiter}
	var settled, early []time.Duration
	var served, top, topServed float64
	for _, r := range results {
		ok, end := r.status == http.StatusOK, r.due+r.took
		if ok && end >= 0 && end < s.surge {
			served++
		}
		switch {
		case !ok && end < 0:
			sc.shedBefore++
		case !ok && r.due >= s.surge:
			sc.recovery = r.due - s.surge
		}
		if r.due < 0 || r.due >= s.surge {
			continue
		}
		if r.top {
			if top++; ok {
				topServed++
			}
		}
		if r.status != http.StatusServiceUnavailable && r.due >= 2*time.Second {
			settled = append(settled, r.took)
		}
		if r.status != http.StatusServiceUnavailable && r.due < 10*time.Second {
			early = append(early, r.took)
		}
	}
	sc.served, sc.top = served/s.surge.Seconds()/s.capacity, topServed/max(top, 1)
	sc.settled, sc.early = percentile(settled, 99), percentile(early, 99)
	return sc
}

func percentile(times []time.Duration, p int) time.Duration {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[(len(times)*p+99)/100-1]
}

// print writes the scenario's table. A figure of weir's that misses its target is marked.
func (s *scenario) print(out io.Writer, scores []score) {
	mostServed, leastEarly := s.mustServe, time.Duration(math.MaxInt64)
	for _, sc := range scores {
		if sc.limiter != weir {
			mostServed, leastEarly = max(mostServed, sc.served), min(leastEarly, sc.early)
		}
	}
	fmt.Fprintf(out, "%s. %s: capacity %.0f a second, %s unloaded, %g times that offered.\n\n", s.name, s.title, s.capacity, span(s.unloaded), s.load)
	row := func(name, target string, show func(score) (text string, met bool)) {
		fmt.Fprintf(out, "| %s | %s |", name, target)
		for _, sc := range scores {
			text, met := show(sc)
			fmt.Fprintf(out, " %s%s |", text, missed(sc.limiter, met))
		}
		fmt.Fprintln(out)
	}
	row("", "target", func(sc score) (string, bool) { return sc.limiter, true })
	fmt.Fprintln(out, "|"+strings.Repeat(" --- |", 2+len(scores)))
	row("Served, of capacity", fmt.Sprintf("%.0f%%, and no less than a peer", 100*s.mustServe), func(sc score) (string, bool) {
		return fmt.Sprintf("%.0f%%", 100*sc.served), math.Round(100*sc.served) >= math.Round(100*mostServed)
	})
	row("p99 from the third second", span(5*s.unloaded), func(sc score) (string, bool) { return span(sc.settled), sc.settled <= 5*s.unloaded })
	row("p99 in the first ten seconds", "half a peer's", func(sc score) (string, bool) { return span(sc.early), sc.early <= leastEarly/2 })
	row("Top priority served", "99%", func(sc score) (string, bool) { return fmt.Sprintf("%.1f%%", 100*sc.top), sc.top >= 0.99 })
	row("Last loss after the surge", "3 s", func(sc score) (string, bool) {
		return fmt.Sprintf("%.1f s", sc.recovery.Seconds()), sc.recovery <= 3*time.Second
	})
	row("Shed before the surge", "0", func(sc score) (string, bool) { return fmt.Sprint(sc.shedBefore), sc.shedBefore == 0 })
	fmt.Fprintln(out)
}

func missed(limiter string, met bool) string {
	if limiter == weir && !met {
		return " (missed)"
	}
	return ""
}

func span(d time.Duration) string {
	if d >= patience {
		return fmt.Sprintf("over %.0f s", patience.Seconds())
	}
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
	}
	return fmt.Sprintf("%.0f ms", d.Seconds()*1e3)
}

// trace prints what became of the requests that were sent in each second.
func trace(out io.Writer, limiter string, results []result) {
	second := func(r result) float64 { return math.Floor(r.due.Seconds()) }
	for len(results) > 0 {
		at, counts := second(results[0]), map[int]int{}
		var admitted []time.Duration
		for ; len(results) > 0 && second(results[0]) == at; results = results[1:] {
			if counts[results[0].status]++; results[0].status != http.StatusServiceUnavailable {
				admitted = append(admitted, results[0].took)
			}
		}
		fmt.Fprintf(out, "%s %3.0f s: %5d served %5d shed %5d timed out, p50 %s, p99 %s\n", limiter, at,
			counts[http.StatusOK], counts[http.StatusServiceUnavailable], counts[0], span(percentile(admitted, 50)), span(percentile(admitted, 99)))
	}
}
