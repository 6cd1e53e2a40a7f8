package main

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/core"
)

// openAIHeaders shows the tightest limit of each unit, by setting that last.
func openAIHeaders(h http.Header, standings []core.Standing) {
	slices.SortFunc(standings, func(a, b core.Standing) int { return cmp.Compare(b.Remaining, a.Remaining) })
	for _, s := range standings {
		unit := "requests"
		if s.Metered {
			unit = "tokens"
		}
		h.Set("X-RateLimit-Limit-"+unit, strconv.Itoa(s.Limit.Capacity()))
		h.Set("X-RateLimit-Remaining-"+unit, strconv.Itoa(s.Remaining))
		h.Set("X-RateLimit-Reset-"+unit, s.ResetAfter.Round(time.Millisecond).String())
	}
}
