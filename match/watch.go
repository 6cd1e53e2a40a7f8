package match

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// patience is how many paths may fit a pattern with parameters and go to other
// routes, before it has ever matched. A few are usual: /users/me fits /users/{id}.
const patience = 100

// A watch notices a pattern that seems to be no route's.
type watch struct {
	settled atomic.Bool // it has matched, and so needs no watching
	misses  atomic.Int64

	otherRoute, noRouter, noPrefix request.Mistake
}

func (w *watch) prepare(pattern string) {
	name := fmt.Sprintf("match.Route(%q)", pattern)
	w.otherRoute = request.Mistake{
		Problem: name + " has matched nothing, and paths that fit it go to a route with another pattern",
		Fix:     "write the pattern as the route is registered, with its constraints if it is an exemption; for paths use match.Path or match.PathPrefix",
	}
	w.noRouter = request.Mistake{
		Problem: name + " frees no request, because the limiter cannot see the router",
		Fix:     "use match.Path, or " + request.ShowRouter,
	}
	w.noPrefix = request.Mistake{
		Problem: name + " has matched nothing, but fits the part of a path that lies below a mount",
		Fix:     "if the route is behind that mount, begin the pattern with the mount's prefix",
	}
}

// note is told whether the pattern matched r.
func (p *pattern) note(r keyfunc.Request, matched bool) {
	if p.settled.Load() {
		return
	}
	if matched {
		p.settled.Store(true)
	} else if m := p.suspicion(r); m != nil {
		stateOf(r).Mistake = m
	}
}

func (p *pattern) suspicion(r keyfunc.Request) *request.Mistake {
	s, route, path := stateOf(r), routeOf(r), stateOf(r).URL().Path
	switch {
	case route == "":
		if s.Router == nil && p.exact.holds(path) {
			return &p.noRouter
		}
	case p.exact.holds(path):
		if isPlain(r) && (len(p.exact.names) == 0 || p.misses.Add(1) >= patience) {
			return &p.otherRoute
		}
	default:
		if rest, ok := belowMount(path, route); ok && len(p.exact.start) > len("/") && p.exact.holds(rest) {
			return &p.noPrefix
		}
	}
	return nil
}

// belowMount returns the part of a path that a catch-all route leaves to another router.
func belowMount(path, route string) (rest string, ok bool) {
	if !strings.HasSuffix(route, "/") && !strings.HasSuffix(route, "/*") {
		return "", false
	}
	return strings.CutPrefix(path, trimPattern(strings.TrimSuffix(route, "*")))
}
