package gate

import (
	"math"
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

func setIETF(h Header, shown *core.Standing) {
	// Escaping leaves no quote, backslash or byte that a field's string cannot hold.
	name, limit := url.PathEscape(shown.Rule), shown.Limit
	if shown.Index > 0 { // an escaped name has no slash, so this is no other rule's
		name += "/" + strconv.Itoa(shown.Index+1)
	}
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
	if t := untilMore(shown); t > 0 {
		b = appendParam(b, ";t=", seconds(t))
	}
	both, room := string(b), make([]string, 2)
	put(h, ietfPolicyHeader, both[:split], room)
	put(h, ietfHeader, both[split:], room[1:])
}

// untilMore returns the time until more quota, or 0 if no more will come. It is
// never early. For an allowed request on a sliding window it may be late, since
// a store says only when the last request leaves the window.
func untilMore(s *core.Standing) time.Duration {
	if s.RetryAfter > 0 {
		return s.RetryAfter
	}
	limit := s.Limit
	isBucket := limit.Algorithm() == store.AlgTokenBucket || limit.Algorithm() == store.AlgLeakyBucket
	if !isBucket || s.Banned || limit.Count() == 0 || s.ResetAfter == 0 {
		return s.ResetAfter
	}
	// The missing tokens come one interval apart, and the last at ResetAfter,
	// which is rounded up to a microsecond.
	interval := float64(limit.Window()) / float64(limit.Count())
	next := float64(s.ResetAfter-time.Microsecond) - interval*float64(limit.Capacity()-s.Remaining-1)
	if next <= -float64(2*time.Microsecond) { // a queue's Remaining can be less than its free places
		next = min(interval, float64(s.ResetAfter))
	}
	return max(time.Duration(next), 1)
}

func appendParam(b []byte, name string, n int64) []byte {
	return strconv.AppendInt(append(b, name...), min(n, maxFieldInteger), 10)
}

func hasTighterIETF(h Header, shown *core.Standing) bool {
	_, figures, found := strings.Cut(only(h, ietfHeader), `";r=`)
	remaining, reset, _ := strings.Cut(figures, ";t=")
	return found && isTighter(remaining, reset, shown.Remaining, seconds(untilMore(shown)))
}

// seconds rounds up, so that a client that waits that long is not early.
func seconds(d time.Duration) int64 {
	if d <= 0 {
		return 0
	}
	return int64((d-1)/time.Second) + 1
}
