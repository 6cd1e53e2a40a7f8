package httplimit

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/weir/weir/adapters/internal/pace"
)

// pauseOf returns how long a response asks its caller to wait, which may be any
// length. It may replace the body with one that reads the same.
func pauseOf(resp *http.Response, now time.Time) time.Duration {
	wait, ok := pace.Asked(resp.StatusCode, resp.Header, now)
	if !ok && pace.IsRefusal(resp.StatusCode) && isSecondaryLimit(resp) {
		return time.Minute // as GitHub's docs say
	}
	return wait
}

// isSecondaryLimit recognises the refusal of GitHub's that only its message tells
// from an ordinary 403.
func isSecondaryLimit(resp *http.Response) bool {
	if resp.Body == nil || resp.Header.Get("X-Github-Request-Id") == "" && resp.Header.Get("X-Ratelimit-Resource") == "" {
		return false
	}
	start, err := io.ReadAll(io.LimitReader(resp.Body, 512))
	resp.Body = &peekedBody{resp.Body, start, err}
	return bytes.Contains(start, []byte("secondary rate limit"))
}

// A peekedBody gives the caller what has been read of it already.
type peekedBody struct {
	io.ReadCloser
	start []byte
	err   error // that ended the start
}

func (b *peekedBody) Read(p []byte) (int, error) {
	if len(b.start) > 0 {
		n := copy(p, b.start)
		b.start = b.start[n:]
		return n, nil
	}
	if b.err != nil {
		return 0, b.err
	}
	return b.ReadCloser.Read(p)
}
