package fiberlimit_test

import (
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"

	"github.com/weir/weir/adapters/fiberlimit"
	table "github.com/weir/weir/adapters/internal/adaptertest"
	"github.com/weir/weir/core"
)

var framework = table.Framework{Name: "fiber", UserRoute: "/api/users/:id", Build: build, SettlesLate: true}

func TestOnMemory(t *testing.T) { table.OnMemory(t, framework) }
func TestOnRedis(t *testing.T)  { table.OnRedis(t, framework) }

// A statusError is an application's own error, whose status only outer middleware knows.
type statusError int

func (e statusError) Error() string { return http.StatusText(int(e)) }

func build(a table.App) http.Handler {
	opts := table.Pick(a.Options, fiberlimit.WithHeaderFunc, fiberlimit.WithIETFDraft11(), fiberlimit.WithoutHeaders(), fiberlimit.WithDecision(), fiberlimit.WithJitter(a.Jitter),
		fiberlimit.WithRefusalHandler(func(c fiber.Ctx, status int, d core.Decision) error {
			w := newWriter(c.Response())
			a.OnRefusal(w, status, d)
			w.sync()
			return c.Next() // a mistake, which must not run the handler
		}))
	at := table.Middleware(a, func(p *core.Policy, opts ...fiberlimit.Option) any { return fiberlimit.New(p, opts...) }, opts)
	h := func(c fiber.Ctx) (err error) {
		r := c.Locals(sent{}).(*http.Request).Clone(c.Context())
		r.URL.Path = c.Path()
		w := newWriter(c.Response())
		defer w.sync()
		a.Handler(&table.Exchange{
			W: w, R: r, Ctx: c,
			Forward: func(path string) { c.Path(path); err = c.RestartRouting() },
			Fail:    func(status int) { err = statusError(status) },
			Check: func(p *core.Policy, call core.Call) (t *core.Ticket, ok bool) {
				t, err = fiberlimit.Check(c, p, call, opts...)
				return t, err == nil
			},
			Usage:    func(p *core.Policy) ([]core.Standing, error) { return fiberlimit.Usage(c, p, core.Call{}) },
			Decision: func() (core.Decision, bool) { return fiberlimit.Decision(c) },
		})
		return err
	}
	app := fiber.New()
	app.Use(append([]any{func(c fiber.Ctx) error {
		if c.Locals(begun{}) == nil {
			c.Locals(begun{}, true)
			c.SetContext(c.Locals(sent{}).(*http.Request).Context())
		}
		if user := c.Get("X-User"); user != "" {
			c.Locals(table.UserKey, user)
		}
		err := c.Next()
		if status, ok := errors.AsType[statusError](err); ok {
			return fiber.NewError(int(status))
		}
		return err
	}}, at[table.OnRouter]...)...)
	api, chain := app.Group("/api", at[table.OnGroup]...), slices.Concat(at[table.OnRoute], []any{h})
	api.Get("/hello", chain[0], chain[1:]...)
	api.Get("/users/:id", chain[0], chain[1:]...)
	api.Post("/login", chain[0], chain[1:]...)
	app.Get("/other", h)
	return serve(app)
}

type (
	sent  struct{}
	begun struct{}
)

// serve does what fasthttp's server does for a request, without a socket, so that
// time can be fake. Like the server, it uses the same buffers again and again.
func serve(app *fiber.App) http.Handler {
	handler := sync.OnceValue(app.Handler)
	var mu sync.Mutex
	var idle []*fasthttp.RequestCtx
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fast := new(fasthttp.RequestCtx)
		mu.Lock()
		if n := len(idle) - 1; n >= 0 {
			fast, idle = idle[n], idle[:n]
		}
		mu.Unlock()
		fast.SetRemoteAddr(net.TCPAddrFromAddrPort(netip.MustParseAddrPort(r.RemoteAddr)))
		fast.SetUserValue(sent{}, r)
		fast.Request.Header.SetMethod(r.Method)
		fast.Request.Header.SetHost(r.Host)
		fast.Request.SetRequestURI(r.RequestURI)
		if r.ContentLength > 0 {
			body, _ := io.ReadAll(r.Body)
			fast.Request.SetBody(body)
			fast.Request.Header.SetContentLength(len(body))
		}
		each(r.Header, fast.Request.Header.Add)
		each(w.Header(), fast.Response.Header.Add)
		fast.Response.Header.SetNoDefaultContentType(true)

		handler()(fast)

		clear(w.Header())
		maps.Copy(w.Header(), headerOf(&fast.Response))
		w.WriteHeader(fast.Response.StatusCode())
		_ = fast.Response.BodyWriteTo(w)
		fast.Request.Reset()
		fast.Response.Reset()
		mu.Lock()
		defer mu.Unlock()
		idle = append(idle, fast)
	})
}

func each(h http.Header, add func(name, value string)) {
	for name, values := range h {
		for _, value := range values {
			add(name, value)
		}
	}
}

func headerOf(res *fasthttp.Response) http.Header {
	h := http.Header{}
	for name, value := range res.Header.All() {
		h.Add(string(name), string(value))
	}
	h.Del("Transfer-Encoding")
	if h.Get("Content-Length") == "0" { // the server counts the body itself
		h.Del("Content-Length")
	}
	return h
}

// A writer lets the table's handlers write Fiber's response.
type writer struct {
	res   *fasthttp.Response
	added http.Header
}

func newWriter(res *fasthttp.Response) *writer { return &writer{res, http.Header{}} }

func (w *writer) sync()                  { each(w.added, w.res.Header.Add) }
func (w *writer) Header() http.Header    { return w.added }
func (w *writer) WriteHeader(status int) { w.res.SetStatusCode(status) }
func (w *writer) Flush()                 { w.res.SetBodyStream(strings.NewReader(""), -1) }

func (w *writer) Write(b []byte) (int, error) {
	w.res.AppendBody(b)
	return len(b), nil
}
