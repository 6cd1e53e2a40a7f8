package match

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// anyPath reports whether f holds for some way in which a router may read the path.
func anyPath(r keyfunc.Request, f func(string) bool) bool {
	_, ok := firstPath(r, f)
	return ok
}

// firstPath returns the first reading of the path that f holds for. The first of
// all is ServeMux's.
func firstPath(r keyfunc.Request, f func(string) bool) (string, bool) {
	paths := pathsOf(r)
	if i := slices.IndexFunc(paths.Odd, f); i >= 0 {
		return paths.Odd[i], true
	}
	if decoded := stateOf(r).URL().Path; decoded != paths.Clean && f(decoded) {
		return decoded, true
	}
	if f(paths.Clean) {
		return paths.Clean, true
	}
	raw := stateOf(r).URL().RawPath // Chi and Echo decode nothing
	return raw, raw != "" && f(raw)
}

// pathsOf works the readings out once for a request.
func pathsOf(r keyfunc.Request) *request.Paths {
	s := stateOf(r)
	if s.Paths.Clean == "" {
		readPaths(s)
	}
	return &s.Paths
}

var slashKeeper = strings.NewReplacer("%2F", "%252F", "%2f", "%252F")

func readPaths(s *request.State) {
	u, paths := s.URL(), &s.Paths
	paths.Clean = clean(u.Path)
	// Unless escapes hide a slash or a dot segment, all readings come to the same.
	if u.RawPath != "" && (strings.Count(u.RawPath, "/") != strings.Count(u.Path, "/") || !cleansTo(u.Path, paths.Clean)) {
		// ServeMux decodes each segment by itself. Chi's CleanPath cleans before
		// decoding, and sends /a%2Fb/../login to /login.
		segments := unescape(slashKeeper.Replace(u.RawPath))
		paths.Odd = []string{segments, clean(segments), unescape(clean(u.RawPath))}
	}
	if prefix, ok := strings.CutSuffix(longerPath(s.HTTP.RequestURI, u.Path), u.Path); ok && prefix != "" {
		paths.Stripped = strings.TrimSuffix(prefix, "/")
		if paths.Odd == nil {
			paths.Odd = []string{u.Path}
		}
		for _, rest := range paths.Odd {
			paths.Odd = append(paths.Odd, paths.Stripped+rooted(rest))
		}
		paths.Odd = append(paths.Odd, clean(paths.Stripped+paths.Clean))
	}
	if s.Dialect() == request.FiberAnyCase && lower(u.Path) != u.Path {
		paths.Odd = append(paths.Odd, u.Path, paths.Clean)
		for _, reading := range paths.Odd {
			paths.Odd = append(paths.Odd, lower(reading))
		}
	}
}

// longerPath returns the path as the client sent it, if middleware has since made
// it shorter, and otherwise "".
func longerPath(requestURI, current string) string {
	sent, _, _ := strings.Cut(requestURI, "?")
	if _, rest, absolute := strings.Cut(sent, "://"); absolute && sent[0] != '/' {
		sent = rest[strings.IndexByte(rest+"/", '/'):]
	}
	if !strings.HasPrefix(sent, "/") || len(sent)-2*strings.Count(sent, "%") <= len(current) {
		return ""
	}
	return unescape(sent)
}

func unescape(p string) string {
	if decoded, err := url.PathUnescape(p); err == nil {
		return decoded
	}
	return p
}

// clean allocates nothing for a path that is clean but for a final slash.
func clean(p string) string { return path.Clean(rooted(p)) }

func rooted(p string) string {
	if !strings.HasPrefix(p, "/") {
		return "/" + p
	}
	return p
}

// isPlain reports whether the request's path has no empty or dot segment.
func isPlain(r keyfunc.Request) bool { return cleansTo(stateOf(r).URL().Path, pathsOf(r).Clean) }

// cleansTo reports whether cleaning took at most a final slash off p. Cleaning
// only ever shortens a rooted path, so the lengths tell, however long it is.
func cleansTo(p, cleaned string) bool {
	return strings.HasPrefix(p, "/") && p != "//" && len(trimSlash(p)) == len(cleaned)
}

func trimSlash(p string) string {
	if len(p) > 1 {
		return strings.TrimSuffix(p, "/")
	}
	return p
}
