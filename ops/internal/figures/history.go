package figures

import (
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/core"
)

// A history holds each rule's running counts at each step of the window.
type history struct {
	mu      sync.Mutex
	samples []map[string]Counts // oldest first, by rule
	latest  time.Time
}

// Counts are a rule's requests, by result.
type Counts struct {
	Allowed    uint64 `json:"allowed"`
	Refused    uint64 `json:"refused"`
	DryRefused uint64 `json:"dry_refused"`
	Failed     uint64 `json:"failed"`
}

// A Series holds the requests of each step, oldest first. The last step is still running.
type Series struct {
	Allowed    []uint64 `json:"allowed"`
	Refused    []uint64 `json:"refused"`
	DryRefused []uint64 `json:"dry_refused"`
	Failed     []uint64 `json:"failed"`
}

func (c *Counts) results() [4]*uint64 {
	return [...]*uint64{&c.Allowed, &c.Refused, &c.DryRefused, &c.Failed}
}

func (s *Series) results() [4]*[]uint64 {
	return [...]*[]uint64{&s.Allowed, &s.Refused, &s.DryRefused, &s.Failed}
}

func countsOf(r core.RuleStats) Counts { return Counts{r.Allowed, r.Refused, r.DryRefused, r.Failed} }

func (h *history) add(stats core.Stats) {
	sample := make(map[string]Counts, len(stats.Rules))
	for _, r := range stats.Rules {
		sample[r.Name] = countsOf(r)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.samples, h.latest = append(h.samples, sample), time.Now(); len(h.samples) > steps+1 {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
}

// past returns the samples so far, and the age of the last. Take it before the counts
// that it is to be compared with, so that none is newer than they are.
func (h *history) past() ([]map[string]Counts, time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.samples), time.Since(h.latest)
}

// seriesOf leaves out the zeros that a result begins with.
func seriesOf(r core.RuleStats, past []map[string]Counts) (s Series) {
	for i, sample := range past {
		from, to := sample[r.Name], countsOf(r)
		if i+1 < len(past) {
			to = past[i+1][r.Name]
		}
		for j, result := range s.results() {
			if n := *to.results()[j] - *from.results()[j]; n > 0 || len(*result) > 0 {
				*result = append(*result, n)
			}
		}
	}
	return s
}

// add adds a series that ended some steps before s does.
func (s *Series) add(other Series, before int) {
	for j, result := range s.results() {
		sum, part := *result, *other.results()[j]
		for i, n := range part {
			if at := len(sum) - len(part) + i - before; at >= 0 {
				sum[min(at, len(sum)-1)] += n
			}
		}
	}
}
