//nolint:bodyclose // these bodies are strings
package httplimit

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

var noon = time.Unix(1_893_499_200, 0) // Tue, 01 Jan 2030 12:00:00 GMT

const (
	github    = "X-GitHub-Request-Id: 1|X-RateLimit-Reset: 1893499240|X-RateLimit-Remaining: "
	secondary = `{"message":"You have exceeded a secondary rate limit. Please wait a few minutes before you try again."}`
)

var pauseCases = []struct {
	status        int
	headers, body string
	seconds       float64
}{
	{429, "Retry-After: 30", "", 30},
	{503, "Retry-After:  007 ", "", 7},
	{429, "Retry-After: 1.5", "", 1.5},
	{429, "Retry-After: " + strings.Repeat("9", 400), "", 9e9},
	{429, "Retry-After: Tue, 01 Jan 2030 12:00:20 GMT", "", 20},
	{429, "Retry-After: Tue, 01 Jan 2030 15:00:20 GMT|Date: Tue, 01 Jan 2030 15:00:15 GMT", "", 5},
	{429, "Retry-After: Tue Jan  1 12:00:20 2030|Date: wrong", "", 20},
	{429, "Retry-After: Tue, 01 Jan 2030 11:00:00 GMT", "", 0},
	{429, "Retry-After: -5", "", 0},
	{429, "Retry-After: 1e3", "", 0},
	{429, "Retry-After: soon", "", 0},
	{429, "", "", 0},
	{202, "Retry-After: 30", "", 0},

	{403, github + "0", "", 40},
	{429, github + "0", "", 40},
	{200, github + "0", "", 40},
	{403, github + "0|Date: Tue, 01 Jan 2030 12:00:30 GMT", "", 10},
	{403, github + "7|Retry-After: 9", secondary, 9},
	{403, github + "0|Retry-After: 9", secondary, 9},
	{403, github + "7", secondary, 60},
	{429, github + "7", secondary, 60},
	{403, github + "7", `{"message":"Resource not accessible by integration"}` + strings.Repeat(" ", 600), 0},
	{200, github + "7", secondary, 0},
	{403, "", "Forbidden", 0},
	{200, github + "0|Age: 5", "", 0},

	{200, "X-RateLimit-Remaining: 0|X-RateLimit-Reset: 12", "", 12},
	{200, "X-RateLimit-Remaining: 0.0|X-RateLimit-Reset: 1893499200.25", "", 0.25},
	{200, "X-RateLimit-Remaining: 0|X-RateLimit-Reset: 1893499203000", "", 3},
	{200, "X-RateLimit-Remaining: 0|X-RateLimit-Reset: 2030-01-01T12:00:08Z", "", 8},
	{200, "X-RateLimit-Remaining: 0|X-RateLimit-Reset: 1893499100", "", 0},
	{200, "X-Rate-Limit-Remaining: 0|X-Rate-Limit-Reset: 1893499204", "", 4},
	{200, "X-RateLimit-Reset: 12", "", 0},
	{429, "X-RateLimit-Reset: 12", "", 12},
	{429, "X-RateLimit-Remaining: 3|X-RateLimit-Reset: 12", "", 0},
	{403, "X-RateLimit-Reset: 12", "", 0},

	{200, `RateLimit: "day";r=0;t=30`, "", 30},
	{200, `RateLimit: "day";r=1;t=30`, "", 0},
	{200, `RateLimit: "a";r=0;t=3, "b";r=9;t=50|RateLimit: c; t=8; r=0;pk=:YQ==:`, "", 8},
	{200, `RateLimit: "a\";r=0;t=9, ";r=4;t=5`, "", 0},
	{200, `RateLimit: "a";r=0;t=1|X-RateLimit-Remaining: 0|X-RateLimit-Reset: 60`, "", 1},
	{429, `RateLimit: "a";r=0;t=30|Retry-After: 4`, "", 4},
	{200, `RateLimit: "a";r=-1;t=30`, "", 0},
	{200, "RateLimit: limit=9, remaining=0, reset=6", "", 6},
	{200, "RateLimit-Remaining: 0|RateLimit-Reset: 5", "", 5},
}

func response(status int, headers, body string) *http.Response {
	resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	for line := range strings.SplitSeq(headers, "|") {
		name, value, _ := strings.Cut(line, ": ")
		resp.Header.Add(name, value)
	}
	return resp
}

func TestPauseOf(t *testing.T) {
	for _, c := range pauseCases {
		if got := pauseOf(response(c.status, c.headers, c.body), noon); got.Seconds() != c.seconds {
			t.Errorf("%d %s: got %v, want %v s", c.status, c.headers, got, c.seconds)
		}
	}
}

func TestALookAtTheBodyKeepsItsError(t *testing.T) {
	resp := response(http.StatusForbidden, github+"7", "")
	resp.Body = io.NopCloser(iotest.TimeoutReader(strings.NewReader("part")))
	pauseOf(resp, noon)
	if body, err := io.ReadAll(resp.Body); string(body) != "part" || !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("read %q, %v", body, err)
	}
}

func FuzzPauseOf(f *testing.F) {
	for _, c := range pauseCases {
		f.Add(c.status, c.headers, c.body)
	}
	f.Fuzz(func(t *testing.T, status int, headers, body string) {
		resp := response(status, headers, body)
		if got := pauseOf(resp, noon); got < 0 {
			t.Errorf("a pause of %v", got)
		}
		if got, err := io.ReadAll(resp.Body); string(got) != body || err != nil {
			t.Errorf("the caller reads %q, %v", got, err)
		}
	})
}
