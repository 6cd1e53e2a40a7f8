package match

import (
	"errors"
	"net/url"
	"path"
	"strings"

	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/keyfunc"
)

var errNoSlash = errors.New("has no path that begins with a slash")

// Path matches a request for one of the paths, which are literal, and
// case-sensitive unless the router is not, as Fiber by default.
//
// A rule for "/login" holds for every spelling that a router might send to that
// handler: /%6cogin, //login, /a/../login, /login/, and any path whose route is
// /login. An exemption for "/healthz" frees that spelling alone.
func Path(paths ...string) Func { return anyOf("match.Path", "/login", paths, exactPath) }

// PathPrefix matches a request for one of the paths or for anything below it, by
// whole segments: "/api" matches /api and /api/users, but not /apiary.
//
// A rule holds for every spelling, as for [Path]. An exemption frees only a path
// that begins with the prefix as written and has no empty or dot segment.
func PathPrefix(prefixes ...string) Func {
	return anyOf("match.PathPrefix", "/api", prefixes, pathPrefix)
}

func exactPath(arg string) (Func, error) {
	written, err := literalPath(arg)
	want := trimSlash(written)
	lowered := lower(want)
	return described(ready.MatchPath, want, func(r keyfunc.Request) bool {
		if exempting(r) {
			u := stateOf(r).URL()
			return u.Path == written && (u.RawPath == "" || u.RawPath == written)
		}
		want := anyCase(r, want, lowered)
		if anyPath(r, func(p string) bool { return p == want }) {
			return true
		}
		// ServeMux sends a whole subtree to a pattern that ends in a slash. Those
		// are other paths, not spellings of this one.
		got := routeOf(r)
		return trimSlash(strings.TrimSuffix(got, "{$}")) == want && (got == want && want != "/" || !within(pathsOf(r).Clean, got))
	}), err
}

func pathPrefix(arg string) (Func, error) {
	written, err := literalPath(arg)
	want := trimSlash(written)
	lowered := lower(want)
	return described(ready.MatchPrefix, want, func(r keyfunc.Request) bool {
		if exempting(r) {
			u := stateOf(r).URL()
			return within(u.Path, written) && (u.RawPath == "" || within(u.RawPath, written)) && isPlain(r)
		}
		want := anyCase(r, want, lowered)
		return anyPath(r, func(p string) bool { return within(p, want) }) || within(routeOf(r), want)
	}), err
}

// literalPath decodes a constructor's argument, and refuses what would never
// match the requests that its author had in mind.
func literalPath(arg string) (string, error) {
	if !strings.HasPrefix(arg, "/") {
		return "", errNoSlash
	}
	if strings.ContainsAny(arg, "*{") || strings.Contains(arg, "/:") || strings.Contains(arg, `\:`) {
		return "", errors.New("is a pattern, which only match.Route takes")
	}
	if strings.TrimSpace(arg) != arg {
		return "", errors.New("ends in a space")
	}
	if strings.Contains(arg, "?") {
		return "", errors.New("has a query")
	}
	p, err := url.PathUnescape(arg)
	if err != nil {
		return "", errors.New("has a percent sign that is not written %25")
	}
	return p, checkSegments(p)
}

func checkSegments(p string) error {
	switch {
	case !cleansTo(p, path.Clean(p)):
		return errors.New("has an empty or dot segment")
	case strings.Contains(p, ",/") || strings.Contains(p, " /") && !strings.HasSuffix(p, " /"):
		return errors.New("is several in one argument")
	}
	return nil
}

// within reports whether p is prefix or lies below it. Prefix is not empty.
func within(p, prefix string) bool {
	rest, ok := strings.CutPrefix(p, prefix)
	return ok && (rest == "" || rest[0] == '/' || prefix[len(prefix)-1] == '/')
}
