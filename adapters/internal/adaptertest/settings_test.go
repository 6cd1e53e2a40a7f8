package adaptertest

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"
	middleware4 "github.com/labstack/echo/v4/middleware"
	echo5 "github.com/labstack/echo/v5"
	middleware5 "github.com/labstack/echo/v5/middleware"

	"github.com/weir/weir/adapters/echo5limit"
	"github.com/weir/weir/adapters/echolimit"
	"github.com/weir/weir/adapters/ginlimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// setIfPresent sets an option that only a framework's later versions have, and
// reports whether this one does. CI runs these tests on both.
func setIfPresent(config any, option string, on bool) bool {
	field := reflect.ValueOf(config).Elem().FieldByName(option)
	if field.IsValid() {
		field.SetBool(on)
	}
	return field.IsValid()
}

func TestEchoPreKnowsTheRoute(t *testing.T) {
	policy := func() *core.Policy {
		return core.New().Policy(core.By("id", keyfunc.Param("id"), core.PerHour(1)).When(match.Route("GET /users/:id/posts")))
	}
	e4, e5 := echo.New(), echo5.New()
	e4.Pre(echolimit.New(policy()), middleware4.RemoveTrailingSlash())
	e4.GET("/users/:id/posts", func(c echo.Context) error { return c.String(200, c.Param("id")) })
	e5.Pre(echo5limit.New(policy()), middleware5.RemoveTrailingSlash())
	e5.GET("/users/:id/posts", func(c *echo5.Context) error { return c.String(200, c.Param("id")) })
	e4.GET("/users/*", func(c echo.Context) error { return c.NoContent(204) })
	e5.GET("/users/*", func(c *echo5.Context) error { return c.NoContent(204) })
	for _, server := range []http.Handler{e4, e5} {
		s := &scene{T: t, server: server}
		s.equal("body", s.send("GET /users/bob/posts").is(200).body, "bob")
		s.send("GET /users/%62ob/posts/").is(429)
		s.send("GET /users/ann/posts/").is(200)
		s.send("GET /users/bob/other").is(204, limitHeader, "")
		s.send("GET /nowhere").is(404, limitHeader, "")
	}
}

func TestGinDecodesOnceUnderEverySetting(t *testing.T) {
	for settings := range 8 {
		var key string
		r := gin.New()
		r.UseRawPath, r.UnescapePathValues = settings&1 != 0, settings&4 != 0
		setIfPresent(r, "UseEscapedPath", settings&2 != 0)
		r.GET("/:id", ginlimit.New(core.New().Policy(spy(keyfunc.Param("id"), &key))))
		for sent, want := range map[string]string{"%62ob": "bob", "%2562ob": "%62ob", "%2562%6fb": "%62ob", "a%20b": "a b"} {
			if r.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/"+sent, nil)); key != want {
				t.Errorf("settings %03b, %s: key %q, want %q", settings, sent, key, want)
			}
		}
	}
}
