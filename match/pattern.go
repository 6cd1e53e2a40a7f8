package match

import (
	"cmp"
	"strings"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// A pattern is the path of an argument of Route.
type pattern struct {
	text     string // trimmed
	subtree  bool   // it ends in a slash, which to ServeMux stands for all that is below
	fixed    string // see fixedPart
	segments int

	exact *fit
	below *fit // exact, and the subtree if it is one

	inFiber [2]*pattern // for Fiber and FiberAnyCase; nil if it does not parse there

	watch
}

func newPattern(written string) (*pattern, error) {
	usual := written
	if onlyFiber.MatchString(written) {
		usual = fromFiber(written, request.Fiber)
	}
	p, err := parsePattern(usual)
	if err != nil {
		return nil, err
	}
	for i := range p.inFiber {
		if read, err := parsePattern(fromFiber(written, request.Fiber+request.Dialect(i))); err == nil {
			p.inFiber[i] = read
		}
	}
	p.prepare(written)
	return p, nil
}

func parsePattern(written string) (*pattern, error) {
	if err := checkPattern(written); err != nil {
		return nil, err
	}
	p := &pattern{text: trimPattern(written), subtree: strings.HasSuffix(written, "/")}
	if p.fixed, p.segments = fixedPart(p.text); p.fixed != p.text {
		p.segments++
	}
	var err error
	p.exact, err = newFit(p.text, false)
	p.below = p.exact
	if err == nil && p.subtree {
		p.below, err = newFit(p.text, true)
	}
	return p, err
}

func (p *pattern) matches(r keyfunc.Request) bool {
	read := p
	if dialect := stateOf(r).Dialect(); dialect != request.Usual {
		read = cmp.Or(p.inFiber[dialect-request.Fiber], p)
	}
	var ok bool
	if exempting(r) {
		ok = read.frees(r)
	} else {
		ok = read.isRoute(r) || read.isHidden(r)
	}
	p.note(r, ok)
	return ok
}

func (p *pattern) frees(r keyfunc.Request) bool {
	route := routeOf(r)
	if route == "" {
		return false
	}
	if strings.HasSuffix(route, "/") && (isBelow(r, route) || pathsOf(r).Stripped != "") {
		// The route is a subtree, and only a pattern for all of it frees it. "/" is
		// not one: it is the front page to most routers, and may hide all other routes.
		whole := p.subtree && p.text != "" || p.fixed != p.text && isBelow(r, route)
		return whole && p.compare(p.fixed, trimPattern(route), r) == same && isPlain(r)
	}
	return p.compare(p.text, trimPattern(route), r) == same && isPlain(r)
}

// isBelow reports whether the path goes on after a route that ends in a slash.
func isBelow(r keyfunc.Request, route string) bool {
	u := stateOf(r).URL()
	return strings.Count(strings.TrimSuffix(cmp.Or(u.RawPath, u.Path), "/"), "/") >= strings.Count(route, "/")
}

// isRoute reports whether the router names the pattern.
func (p *pattern) isRoute(r keyfunc.Request) bool {
	if routeOf(r) == "" {
		return false
	}
	route := trimPattern(routeOf(r))
	if p.compare(p.text, route, r) != different {
		return true
	}
	// A router behind http.StripPrefix names only the end of the pattern.
	prefix := pathsOf(r).Stripped
	return prefix != "" && anyPath(r, p.exact.holds) &&
		p.compare(skipSegments(p.text, strings.Count(prefix, "/")), route, r) != different
}

// isHidden reports whether the path fits the pattern, and the request may be on
// its way to a router that the limiter cannot see.
func (p *pattern) isHidden(r keyfunc.Request) bool {
	s := stateOf(r)
	f := p.below
	if p.text == "" && s.Router != nil {
		f = p.exact // or a rule for the front page would count every file and every 404
	}
	if !anyPath(r, f.begins) || !p.mayLieBehind(r) {
		return false
	}
	path, ok := firstPath(r, f.holds)
	if ok && len(f.names) > 0 {
		s.Paths.Pattern, s.Paths.Fitted = f, path
	}
	return ok
}

// mayLieBehind reports whether the route that the router names, if any, leaves
// room for the pattern.
func (p *pattern) mayLieBehind(r keyfunc.Request) bool {
	route := routeOf(r)
	if route == "" {
		return true
	}
	fixed, segments := fixedPart(trimPattern(route))
	isOpen := fixed != trimPattern(route) || strings.HasSuffix(route, "/")
	return p.segments > segments ||
		isOpen && (p.compare(p.text, fixed, r) != different || pathsOf(r).Stripped != "")
}
