package fiberlimit_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/gofiber/fiber/v3"

	"github.com/weir/weir/adapters/fiberlimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func TestNoKeyPointsIntoFibersBuffers(t *testing.T) {
	for name, key := range map[string]keyfunc.Func{
		"Header": keyfunc.Header("X-User"),
		"Param":  keyfunc.Param("id"),
		"User":   keyfunc.User("uid"),
		"Value":  keyfunc.Value("claims", func(claims []string) string { return claims[0] }),
		"Given":  keyfunc.Given(),
		"own":    func(r keyfunc.Request) string { return r.HTTP().Header.Get("X-User") },
		"local":  func(r keyfunc.Request) string { return r.Value("uid").(string) },
	} {
		var refusals []core.Refusal
		lim := core.New()
		lim.OnRefusal(func(r core.Refusal) { refusals = append(refusals, r) })
		p := lim.Policy(core.By("key", key, core.PerHour(0)))
		app := fiber.New()
		app.Get("/:id", func(c fiber.Ctx) error {
			c.Locals("uid", c.Get("X-User"))
			c.Locals("claims", []string{c.Get("X-User")})
			_, err := fiberlimit.Check(c, p, core.Call{Key: c.Params("id")})
			return err
		})
		server, users := serve(app), []string{"ann", "bob", "eve"}
		for _, user := range users {
			get(server, "/"+user, "X-User", user)
		}
		for i, user := range users {
			r := refusals[i]
			if got := []string{r.Key.Whole(), r.Request.Header.Get("X-User"), r.Request.URL.Path[1:]}; !slices.Equal(got, []string{user, user, user}) {
				t.Errorf("%s: the hook has kept %q, want %s", name, got, user)
			}
		}
	}
}

func TestATicketOutlivesItsContext(t *testing.T) {
	var tickets []*core.Ticket
	var seen []string
	rule := core.By("user", keyfunc.User("uid"), core.PerHour(1))
	rule.Settle = func(o core.Outcome) int {
		r := o.Request
		seen = append(seen, fmt.Sprint(r.Route(), r.Param("id"), r.Value("uid"), r.HTTP().Method, r.HTTP().URL, r.HTTP().Header["X-User"], keyfunc.IP()(r)))
		return 0
	}
	p, app := policy(rule), fiber.New()
	app.Get("/:id", func(c fiber.Ctx) error {
		c.Locals("uid", c.Get("X-User"))
		ticket, err := fiberlimit.Check(c, p, core.Call{})
		tickets = append(tickets, ticket)
		return err
	})
	server := serve(app)
	get(server, "/1?a", "X-User", "ann")
	get(server, "/2?b", "X-User", "bob")
	for _, ticket := range tickets {
		ticket.Finish(http.StatusOK)
	}
	if want := []string{"/:id1annGET/1?a [ann]192.0.2.1", "/:id2bobGET/2?b [bob]192.0.2.1"}; !slices.Equal(seen, want) {
		t.Errorf("Settle saw %q, want %q", seen, want)
	}
	if got := get(server, "/1", "X-User", "ann").Code; got != http.StatusOK {
		t.Errorf("status %d after the refund", got)
	}
}

func TestAFunctionOfYourOwnGetsAUsableRequest(t *testing.T) {
	var got string
	app := fiber.New()
	app.Post("/a/:id", spying(func(req keyfunc.Request) {
		r := req.HTTP()
		cookie, _ := r.Cookie("session")
		body, _ := io.ReadAll(r.Body)
		got = fmt.Sprintln(r.Method, r.Host, r.URL.Path, r.URL.Query().Get("q"), r.RemoteAddr, cookie, r.ContentLength, string(body), r == req.HTTP())
	}), func(c fiber.Ctx) error { return c.Send(c.Body()) })
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/a/b%20c?q=x", strings.NewReader("hello"))
	r.Header.Set("Cookie", "session=s")
	serve(app).ServeHTTP(w, r)
	if want := "POST example.com /a/b c x 192.0.2.1:1234 session=s 5 hello true\n"; got != want || w.Body.String() != "hello" {
		t.Errorf("got %q, want %q; the handler read %q", got, want, w.Body)
	}
}

func TestEveryLineOfAForwardingHeaderIsRead(t *testing.T) {
	for _, asSent := range []bool{false, true} {
		var key string
		client := keyfunc.XForwardedFor("192.0.2.1")
		app := fiber.New(fiber.Config{DisableHeaderNormalizing: asSent})
		app.Use(func(c fiber.Ctx) error {
			if asSent {
				c.Request().Header.DisableNormalizing()
			}
			c.Request().Header.Add("x-forwarded-for", "203.0.113.7")
			return c.Next()
		}, spying(func(r keyfunc.Request) { key = client(r) }))
		if get(serve(app), "/", "X-Forwarded-For", "198.51.100.1"); key != "203.0.113.7" {
			t.Errorf("DisableHeaderNormalizing %v: key %q", asSent, key)
		}
	}
}

func TestAPreflightHasNoBody(t *testing.T) {
	app := fiber.New()
	app.Options("/", fiberlimit.New(policy(core.Global("none", core.PerHour(0))).Except(match.Preflight())), ok)
	for body, want := range map[string]int{"": 200, "data": 429} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodOptions, "/", strings.NewReader(body))
		r.Header = http.Header{"Origin": {"https://example.com"}, "Access-Control-Request-Method": {"PUT"}}
		if serve(app).ServeHTTP(w, r); w.Code != want {
			t.Errorf("body %q: status %d, want %d", body, w.Code, want)
		}
	}
}
