package fiberlimit_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gofiber/fiber/v3"

	"github.com/weir/weir/adapters/fiberlimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// A site is an application on Fiber's own server.
type site struct {
	*testing.T
	addr string
}

func listen(t *testing.T, app *fiber.App) site {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = app.Listener(l, fiber.ListenConfig{DisableStartupMessage: true}) }()
	t.Cleanup(func() { l.Close() })
	return site{t, l.Addr().String()}
}

// open returns a response whose body is still to be read.
func (s site) open(path, header string) (net.Conn, *http.Response) {
	s.Helper()
	conn, err := net.Dial("tcp", s.addr)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: x\r\n%s\r\n", path, header)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		s.Fatal(err)
	}
	return conn, resp
}

func (s site) get(path string) string {
	conn, resp := s.open(path, "")
	defer conn.Close()
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return fmt.Sprintf("%d %s %s", resp.StatusCode, resp.Header.Get("Content-Type"), body)
}

func (s site) isFull() bool { return s.get("/")[:3] == "429" }

func (s site) awaitSlot() {
	s.Helper()
	for start := time.Now(); s.isFull(); runtime.GC() {
		if time.Sleep(time.Millisecond); time.Since(start) > 30*time.Second {
			s.Fatal("the slot is still held")
		}
	}
}

var oneSlot = core.Global("slots", core.Concurrent(1))

func TestAStreamedBodyHoldsItsSlotAndIsSettledAtItsEnd(t *testing.T) {
	for _, clientLeaves := range []bool{false, true} {
		more, settled := make(chan struct{}), make(chan string, 1)
		tokens := core.By("tokens", keyfunc.Route(), core.PerHour(1000))
		tokens.Settle = func(o core.Outcome) int {
			if o.Request.Route() != "/" {
				settled <- fmt.Sprint(o.Status, " ", core.Reported(o), " ", o.Request.Param("id"))
			}
			return 0
		}
		app := fiber.New()
		app.Use(fiberlimit.New(policy(oneSlot, tokens, core.Rule{Name: "breaker", Breaker: &core.Breaker{Timeout: time.Hour}})))
		app.Get("/", ok)
		app.Get("/stream/:id", func(c fiber.Ctx) error {
			ctx := c.Context()
			return c.SendStreamWriter(func(w *bufio.Writer) {
				fmt.Fprintln(w, "first")
				_ = w.Flush()
				if <-more; ctx.Err() == nil {
					core.Report(ctx, 40)
				}
				for clientLeaves && w.Flush() == nil {
					fmt.Fprintln(w, "more")
				}
			})
		})
		s := listen(t, app)
		conn, _ := s.open("/stream/7", "") //nolint:bodyclose // with conn
		if !s.isFull() {
			t.Error("the stream holds no slot")
		}
		if close(more); clientLeaves {
			conn.Close()
		}
		if got := <-settled; got != "200 40 7" {
			t.Errorf("settled as %q", got)
		}
		s.awaitSlot()
	}
}

func TestAReaderHoldsItsSlotUntilItEnds(t *testing.T) {
	body, feed := io.Pipe()
	app := fiber.New()
	app.Use(fiberlimit.New(policy(oneSlot)))
	app.Get("/", ok)
	app.Get("/download", func(c fiber.Ctx) error { return c.SendStream(body) })
	go fmt.Fprintln(feed, "first")
	s := listen(t, app)
	s.open("/download", "") //nolint:bodyclose // with the connection
	if runtime.GC(); !s.isFull() {
		t.Error("the body holds no slot")
	}
	feed.Close()
	s.awaitSlot()
}

func TestAHijackedConnectionHoldsItsSlot(t *testing.T) {
	app := fiber.New()
	app.Use(fiberlimit.New(policy(oneSlot)))
	app.Get("/", ok)
	app.Get("/socket", func(c fiber.Ctx) error {
		c.RequestCtx().Hijack(func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
		return c.SendStatus(http.StatusSwitchingProtocols)
	})
	s := listen(t, app)
	conn, _ := s.open("/socket", "") //nolint:bodyclose // with conn
	if runtime.GC(); !s.isFull() {
		t.Error("the connection holds no slot")
	}
	conn.Close()
	s.awaitSlot()

	s.open("/socket", "Connection: close\r\n") //nolint:bodyclose // fasthttp drops this upgrade without a word
	s.awaitSlot()
}

func TestAnErrorIsSettledAsTheErrorHandlerRendersIt(t *testing.T) {
	statuses := make(chan int, 1)
	rule := core.Global("all", core.PerHour(9))
	rule.Settle = func(o core.Outcome) int { statuses <- o.Status; return 1 }
	app := fiber.New(fiber.Config{ErrorHandler: func(c fiber.Ctx, _ error) error { return c.SendStatus(http.StatusUnauthorized) }})
	app.Get("/", fiberlimit.New(policy(rule)), func(fiber.Ctx) error { return errors.New("denied") })
	if listen(t, app).get("/"); <-statuses != http.StatusUnauthorized {
		t.Error("Settle did not see 401")
	}
}

func TestARefusalGoesThroughTheErrorHandler(t *testing.T) {
	own := fiber.Config{ErrorHandler: func(c fiber.Ctx, err error) error {
		e, _ := errors.AsType[*fiber.Error](err)
		return c.Status(http.StatusTeapot).SendString(fmt.Sprint(e.Code, " ", e.Message))
	}}
	const inOwnWords = "418 text/plain; charset=utf-8 429 The request is over the limit, and waiting will not help."
	limit := fiberlimit.By(keyfunc.IP(), core.PerHour(0))
	plain, custom, mounted := fiber.New(), fiber.New(own), fiber.New(own)
	passed := make(chan error, 2)
	plain.Use(func(c fiber.Ctx) error { err := c.Next(); passed <- err; return err })
	for _, app := range []*fiber.App{plain, custom, mounted} {
		app.Get("/", limit, ok)
	}
	plain.Use("/mounted", mounted)
	s := listen(t, plain)
	for got, want := range map[string]string{
		s.get("/"): `429 application/problem+json {"type":"about:blank","title":"Too Many Requests","status":429,` +
			`"detail":"The request is over the limit, and waiting will not help."}` + "\n",
		s.get("/mounted") + ".":    inOwnWords + ".",
		listen(t, custom).get("/"): inOwnWords,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if e, ok := errors.AsType[*fiber.Error](<-passed); !ok || e.Code != http.StatusTooManyRequests {
		t.Errorf("outer middleware got %v", e)
	}
}

func TestClientsOnOneConnectionKeepTheirOwnCounters(t *testing.T) {
	app := fiber.New()
	app.Use(func(c fiber.Ctx) error { c.Locals("uid", c.Get("X-User")); return c.Next() })
	app.Get("/header", fiberlimit.By(keyfunc.Header("X-User"), core.PerHour(2)), ok)
	app.Get("/local", fiberlimit.By(keyfunc.User("uid"), core.PerHour(2), core.Concurrent(99)), ok)
	app.Get("/proxied", fiberlimit.By(keyfunc.AddressHeader("X-User", "127.0.0.1"), core.PerHour(2)), ok)
	app.Get("/:id", fiberlimit.By(keyfunc.Param("id"), core.PerHour(2)), ok)
	conn, first := listen(t, app).open("/", "")
	first.Body.Close()
	replies := bufio.NewReader(conn)
	for _, want := range []int{http.StatusOK, http.StatusOK, http.StatusTooManyRequests} {
		for _, user := range []string{"192.0.2.1", "192.0.2.2", "192.0.2.3"} {
			for _, path := range []string{"header", "local", "proxied", user} {
				fmt.Fprintf(conn, "GET /%s HTTP/1.1\r\nHost: x\r\nX-User: %s\r\n\r\n", path, user)
				resp, err := http.ReadResponse(replies, nil)
				if err != nil {
					t.Fatal(err)
				}
				if resp.Body.Close(); resp.StatusCode != want {
					t.Errorf("/%s for %s: status %d, want %d", path, user, resp.StatusCode, want)
				}
			}
		}
	}
}

func TestAResponseThatIsResetGetsTheTighterLimitsHeaders(t *testing.T) {
	forward := func(c fiber.Ctx) error { // as the client of Fiber's proxy does
		c.Response().Reset()
		return ok(c)
	}
	limit := func(name string, limits ...core.Limit) fiber.Handler {
		return fiberlimit.New(policy(core.Global(name, limits...)), fiberlimit.WithIETFDraft11())
	}
	app := fiber.New()
	app.Get("/one", limit("a", core.PerHour(5)), forward)
	app.Get("/outer", limit("a", core.PerHour(5), core.Concurrent(99)), limit("b", core.PerHour(9)), forward)
	app.Get("/inner", limit("b", core.PerHour(9)), limit("a", core.PerHour(5)), forward)
	s := listen(t, app)
	for _, path := range []string{"/one", "/outer", "/inner"} {
		_, resp := s.open(path, "")
		resp.Body.Close()
		if h := resp.Header; resp.StatusCode != http.StatusOK || h.Get("X-RateLimit-Remaining") != "4" || !strings.HasPrefix(h.Get("RateLimit"), `"a";r=4`) {
			t.Errorf("%s: got %d %v", path, resp.StatusCode, h)
		}
	}
}
