// Package dashboard serves a page and a JSON API on which an operator sees who
// is refused and why, and changes limits without a deploy.
//
//	mux.Handle("/limits/", dashboard.New(lim, dashboard.Token(token)))
//
// With Redis, every instance shows and changes the whole fleet.
// docs/operations.md describes the API.
package dashboard

import (
	"net/http"
	"path"
	"strings"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/ops/internal/figures"
)

type dashboard struct {
	lim       *core.Limiter
	authorize func(*http.Request) bool
	origins   http.CrossOriginProtection
	inside    sibling.Limiter
	figures   *figures.Recorder
	sealer    *sealer
}

// New returns the dashboard of lim. It may be mounted under any path, with or
// without [http.StripPrefix].
//
// Every request must pass authorize, and one that does may change any limit.
// [Token] is a ready function for it. New panics if either argument is nil.
//
// The dashboard records from now on, so make it at start-up, on every instance
// that it is to cover. It needs no Close: it ends with the limiter.
func New(lim *core.Limiter, authorize func(*http.Request) bool) http.Handler {
	if lim == nil {
		panic("weir: dashboard.New got a nil limiter; pass the one from core.New")
	}
	if authorize == nil {
		panic("weir: dashboard.New needs a function that authorises requests, such as dashboard.Token(token)")
	}
	return &dashboard{lim: lim, authorize: authorize, inside: sibling.Of(lim), figures: figures.Of(lim), sealer: newSealer()}
}

func (d *dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", page().policy)
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")

	if err := d.origins.Check(r); err != nil {
		writeError(w, fail(http.StatusForbidden, "%v; make changes from the dashboard's own page, or with curl", err))
	} else if err := d.admit(w, r); err != nil {
		writeError(w, err)
	} else if name, ok := callName(r); ok {
		d.serveCall(w, r, name)
	} else {
		h.Set("Content-Type", "text/html; charset=utf-8")
		w.Write(page().html)
	}
}

// callName says which call of the API a request is for, if it is not for the page.
//
// The mount point is unknown, so a call is told by how its path ends. The page
// itself asks with ?api=NAME, which also works where only one path is mounted.
func callName(r *http.Request) (name string, ok bool) {
	if name := r.URL.Query().Get("api"); name != "" {
		return name, true
	}
	dir, name := path.Split("/" + r.URL.Path)
	if !strings.HasSuffix(dir, "/api/") {
		return "", !reads(r)
	}
	// A browser may have come for a dashboard that is mounted at /api/limits.
	_, known := calls[name]
	return name, known || !reads(r) || !strings.Contains(r.Header.Get("Accept"), "text/html")
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }
