package gate

import (
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store"
)

// The fields of draft-ietf-httpapi-ratelimit-headers-11.
const (
	ietfHeader       = "Ratelimit"
	ietfPolicyHeader = "Ratelimit-Policy"

	maxFieldInteger = 999_999_999_999_999 // of a structured field
)

func setIETF(h http.Header, shown *core.Standing, until time.Duration) {
	// Escaping leaves no quote, backslash or byte that a field's string cannot hold.
	name, limit := url.PathEscape(shown.Rule), shown.Limit
	b := append(append(append(make([]byte, 0, 128), '"'), name...), '"')
	b = appendParam(b, ";q=", int64(limit.Capacity()))
	if limit.Algorithm() == store.AlgConcurrent {
		b = append(b, `;qu="concurrent-requests"`...)
	} else if limit.Count() > 0 {
		// For a bucket, the window is the time in which its whole capacity returns.
		window := limit.Window().Seconds() * float64(limit.Capacity()) / float64(limit.Count())
		b = appendParam(b, ";w=", int64(min(max(math.Ceil(window-1e-6), 1), maxFieldInteger)))
	}
	split := len(b)
	b = appendParam(append(b, b[:len(name)+2]...), ";r=", int64(shown.Remaining))
	both := string(appendParam(b, ";t=", seconds(until)))
	values := []string{both[:split], both[split:]}
	h[ietfPolicyHeader], h[ietfHeader] = values[:1:1], values[1:]
}

func appendParam(b []byte, name string, n int64) []byte {
	return strconv.AppendInt(append(b, name...), min(n, maxFieldInteger), 10)
}

func hasTighterIETF(h http.Header, shown *core.Standing) bool {
	if len(h[ietfHeader]) != 1 {
		return false
	}
	_, figures, _ := strings.Cut(h[ietfHeader][0], `";r=`)
	remaining, reset, _ := strings.Cut(figures, ";t=")
	return isTighter(remaining, reset, shown.Remaining, seconds(shown.ResetAfter))
}

// seconds rounds up, so that a client that waits that long is not early.
func seconds(d time.Duration) int64 {
	if d <= 0 {
		return 0
	}
	return int64((d-1)/time.Second) + 1
}
