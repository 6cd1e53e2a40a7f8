package limitfile

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/core"
)

// An Option configures [Watch] or [WatchURL].
type Option func(*watcher)

// WithInterval sets how often to look for a change. The default is half a second
// for a file and ten seconds for a URL.
func WithInterval(d time.Duration) Option { return func(w *watcher) { w.interval = d } }

// WithClient sets the client for [WatchURL], as for a private certificate
// authority or a transport that adds a token. The default is [http.DefaultClient].
func WithClient(c *http.Client) Option { return func(w *watcher) { w.client = c } }

// Watch does what [Load] does, and then keeps lim in step with the file in the
// background until ctx ends. It does so even if it returns Load's error, so a
// service may choose to start on the code's limits. Use one watch for a limiter.
//
// A change is applied once the file has been still for a second. A file that
// is missing or wrong leaves the last good limits in force, and shows in
// the log and [core.Stats] then and every minute until it is mended.
//
// The first lines of a YAML file can be a valid file. To guard against a writer
// that dies midway, end the file with a line "...": after one such file, the
// watch refuses any without it.
func Watch(ctx context.Context, lim *core.Limiter, path string, opts ...Option) error {
	w := &watcher{lim: lim, name: path, interval: 500 * time.Millisecond, client: http.DefaultClient}
	w.read = func() version { return readFile(path) }
	return w.start(ctx, opts)
}

// WatchURL is [Watch] for a file that a configuration server gives in answer to
// GET, within ten seconds. Errors and logs show only the URL's scheme and host,
// since any other part may hold a credential.
func WatchURL(ctx context.Context, lim *core.Limiter, url string, opts ...Option) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return errors.New("weir: the limit file's URL is not valid; write it like https://config.example.com/limits.yaml, with any signs in a password escaped")
	}
	req.Header.Set("Cache-Control", "no-cache")
	w := &watcher{lim: lim, name: req.URL.Scheme + "://" + req.URL.Host, interval: 10 * time.Second, client: http.DefaultClient}
	w.read = func() version { return fetch(ctx, w.client, req) }
	return w.start(ctx, opts)
}

func (w *watcher) start(ctx context.Context, opts []Option) error {
	for _, opt := range opts {
		opt(w)
	}
	switch {
	case w.interval < time.Millisecond:
		return fmt.Errorf("weir: the interval for watching limits must be at least 1ms, got %v; give it a unit, as in 5*time.Second", w.interval)
	case w.client == nil:
		return errors.New("weir: WithClient got nil; leave it out to use http.DefaultClient")
	}
	err := w.load(w.read())
	go w.run(ctx)
	return err
}
