package match

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
)

func init() { sibling.NewIndex = newIndex }

// worthIndexing is how many rules must name a path before a look-up is quicker than asking each.
const worthIndexing = 4

// A node is a place in a tree of paths, which spares a request the rules that cannot be for it.
// A rule sits where the segments that it is sure of end. It is a candidate if the request's route,
// or any reading of its path, comes by there; its own function still has the last word.
type node struct {
	rules   []int
	named   map[string]*node
	unnamed *node // any one segment
}

func newIndex(matchers []func(keyfunc.Request) bool) sibling.Index {
	root := new(node)
	for rule, f := range matchers {
		for _, outline := range outlinesOf(ready.Describe(f)) {
			root.add(rule, outline, false)
			root.add(rule, outline, true)
		}
	}
	if len(matchers)-len(root.rules) < worthIndexing {
		return nil
	}
	return root.candidates
}

// anySegment stands in an outline for a parameter.
const anySegment = "{}"

var oneSegment = regexp.MustCompile(`^(\{\w*\}|:\w+)$`)

// outlinesOf returns lists of segments, of which one begins every request that d matches.
func outlinesOf(d ready.Description) [][]string {
	outlines := [][]string{nil}
	switch d.Kind {
	case ready.MatchPath, ready.MatchPrefix, ready.MatchRoute:
		for segment := range strings.SplitSeq(strings.TrimPrefix(d.Arg, "/"), "/") {
			if oneSegment.MatchString(segment) {
				segment = anySegment
			} else if segment == "" || strings.ContainsAny(segment, `*+:{\%`) { // to some router, not itself
				break
			}
			outlines[0] = append(outlines[0], segment)
		}
	case ready.MatchAny:
		outlines = nil
		for _, part := range d.Parts {
			outlines = append(outlines, outlinesOf(part)...)
		}
	case ready.MatchAll:
		for _, part := range d.Parts {
			if own := outlinesOf(part); depth(own) > depth(outlines) {
				outlines = own
			}
		}
	default:
	}
	return outlines
}

func depth(outlines [][]string) int {
	return len(slices.MinFunc(outlines, func(a, b []string) int { return len(a) - len(b) }))
}

func (n *node) add(rule int, outline []string, lowered bool) {
	for _, segment := range outline {
		if lowered {
			segment = lower(segment)
		}
		n = n.child(segment)
	}
	if len(n.rules) == 0 || n.rules[len(n.rules)-1] != rule {
		n.rules = append(n.rules, rule)
	}
}

func (n *node) child(segment string) *node {
	if segment == anySegment {
		if n.unnamed == nil {
			n.unnamed = new(node)
		}
		return n.unnamed
	}
	if n.named == nil {
		n.named = map[string]*node{}
	}
	if n.named[segment] == nil {
		n.named[segment] = new(node)
	}
	return n.named[segment]
}

func (n *node) candidates(s *request.State, found []int) []int {
	r := keyfunc.Request(request.NewView(s))
	route := routeOf(r)
	found = n.below(route, true, append(found, n.rules...))
	anyPath(r, func(path string) bool {
		found = n.below(path, false, found)
		return false
	})
	if rest, ok := belowMount(s.URL().Path, route); ok { // no match, but a watch may have advice
		found = n.below(rest, false, found)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// below appends the rules under n that lie on the way of a path or a route.
func (n *node) below(way string, isRoute bool, found []int) []int {
	way, ok := strings.CutPrefix(way, "/")
	if !ok || n.named == nil && n.unnamed == nil {
		return found
	}
	end := strings.IndexByte(way, '/')
	if end < 0 {
		end = len(way)
	}
	segment := way[:end]
	if isRoute && strings.IndexByte(segment, '{') >= 0 { // a constraint may hold a slash
		end = segmentEnd(way)
	} else if isRoute && strings.IndexByte(segment, '%') >= 0 {
		segment = unescape(segment)
	}
	for _, next := range [...]*node{n.named[segment], n.unnamed} {
		if next != nil {
			found = next.below(way[end:], isRoute, append(found, next.rules...))
		}
	}
	return found
}

func segmentEnd(pattern string) int {
	rest := pattern
	for rest != "" && rest[0] != '/' {
		_, rest = cutSymbol(rest)
	}
	return len(pattern) - len(rest)
}
