package match_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func randomWay(rng *rand.Rand, segments ...string) string {
	var way strings.Builder
	for range 1 + rng.IntN(3) {
		way.WriteString("/" + segments[rng.IntN(len(segments))])
	}
	return way.String()
}

func randomPattern(rng *rand.Rand) string {
	return randomWay(rng, "a", "a", "b", "b", "B", "%61", "", "{id}", ":id", "{n:[^/]+}", "{p:.*}", "a{id}", `a\:b`, "*", "{p...}", ":id?", "+", "{$}")
}

func randomMatcher(rng *rand.Rand) match.Func {
	var f match.Func
	switch rng.IntN(7) {
	case 0:
		f = match.Path(randomWay(rng, "a", "b", "B", "a:b"))
	case 1:
		f = match.PathPrefix(randomWay(rng, "a", "b", "B", ""))
	case 2:
		f = match.Any(randomMatcher(rng), randomMatcher(rng))
	case 3:
		f = match.All(match.Method("GET"), randomMatcher(rng), match.Not(randomMatcher(rng)))
	default:
		f = match.Route(randomPattern(rng))
	}
	if match.Validate(f) != nil {
		return randomMatcher(rng)
	}
	return f
}

func TestIndexMissesNoRule(t *testing.T) {
	var matched, spared int
	for seed := range uint64(16) {
		rng := rand.New(rand.NewPCG(seed, 0))
		matchers := []match.Func{nil}
		for range 40 {
			matchers = append(matchers, randomMatcher(rng))
		}
		index := sibling.NewIndex(matchers)
		for range 200 {
			r := httptest.NewRequest(http.MethodGet, randomWay(rng, "a", "a", "b", "B", "%61", "", "..", "a%2Fb", "a:b", "7"), nil)
			if rng.IntN(4) > 0 {
				r.Pattern = randomPattern(rng)
			}
			if rng.IntN(8) == 0 {
				r.RequestURI = "/a" + r.RequestURI // as behind http.StripPrefix
			}
			state := &request.State{HTTP: r}
			candidates := index(state, nil)
			for i, f := range matchers {
				matches, listed := f == nil || f(keyfunc.Request(request.NewView(state))), slices.Contains(candidates, i)
				switch {
				case matches && !listed:
					t.Fatalf("seed %d: rule %d matches %s on route %q, and is no candidate", seed, i, r.RequestURI, r.Pattern)
				case matches:
					matched++
				case !listed:
					spared++
				}
			}
			if !slices.IsSorted(candidates) || len(slices.Compact(slices.Clone(candidates))) != len(candidates) {
				t.Fatalf("seed %d: the candidates %v are not in order, once each", seed, candidates)
			}
		}
	}
	if matched < 8_000 || spared < 20_000 {
		t.Errorf("only %d rules matched and %d were spared, which proves little", matched, spared)
	}
}
