//nolint:bodyclose // KeepTighter returns a function, not a response
package httplimit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func ExampleKeepTighter() {
	backend := httptest.NewServer(httplimit.By(keyfunc.IP(), core.PerMinute(5))(http.NotFoundHandler()))
	defer backend.Close()
	target, _ := url.Parse(backend.URL)

	forward := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ModifyResponse = httplimit.KeepTighter(w)
		proxy.ServeHTTP(w, r)
	})

	for _, ours := range []int{100, 2} {
		w := httptest.NewRecorder()
		httplimit.By(keyfunc.IP(), core.PerMinute(ours))(forward).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(w.Header().Values("X-RateLimit-Limit"), w.Header().Values("X-RateLimit-Remaining"))
	}
	// Output:
	// [5] [4]
	// [2] [1]
}

func TestKeepTighter(t *testing.T) {
	const name = "X-Ratelimit-Remaining"
	for _, c := range []struct {
		status             int
		ours, theirs, want string
	}{
		{200, "5", "", "5 "},
		{200, "", "5", " 5"},
		{200, "5", "5", "5 "},
		{200, "5", "lots", "5 "},
		{200, "10", "9", " 9"},
		{429, "5", "40", " 40"},
	} {
		w, resp := httptest.NewRecorder(), &http.Response{StatusCode: c.status, Header: http.Header{name: {c.theirs}}}
		w.Header().Set(name, c.ours)
		err := httplimit.KeepTighter(w)(resp)
		if got := w.Header().Get(name) + " " + resp.Header.Get(name); got != c.want || err != nil {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
