package gate

import (
	"net/http"
	"net/url"
	"strings"
)

// Decode returns a path parameter decoded exactly once.
//
// Whether a router cut it from the escaped or the decoded path depends on the
// request, the router's settings and other middleware, so the text itself has to
// tell. In doubt it is decoded: otherwise each spelling would be a new key.
func Decode(u *url.URL, param string) string {
	if !strings.Contains(param, "%") || strings.Contains(u.Path, param) && !strings.Contains(u.RawPath, param) {
		return param
	}
	if decoded, err := url.PathUnescape(param); err == nil {
		return decoded
	}
	return param
}

// Foresee routes a request whose final slash later middleware may yet add or
// remove. The last call of lookUp is with r, unless that has no route or only a
// catch-all, and the other spelling has a route of its own.
func Foresee(r *http.Request, lookUp func(*http.Request) (pattern string)) {
	if isSpecific(lookUp(r)) {
		return
	}
	other, u := *r, *r.URL
	u.Path, u.RawPath = otherSlash(u.Path), otherSlash(u.RawPath)
	if other.URL = &u; !isSpecific(lookUp(&other)) {
		lookUp(r)
	}
}

func isSpecific(pattern string) bool { return pattern != "" && !strings.HasSuffix(pattern, "*") }

func otherSlash(path string) string {
	if trimmed, had := strings.CutSuffix(path, "/"); had || path == "" {
		return trimmed
	}
	return path + "/"
}
