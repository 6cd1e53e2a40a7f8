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

	separator       = ", "
	maxFieldInteger = 999_999_999_999_999 // of a structured field
)

// addIETF lists a verdict's limits beside those of middleware further out. The one that has
// refused, or else the tightest, comes first, for a client that reads no further.
func addIETF(h Header, v *Verdict) {
	p, r := appendPolicy(make([]byte, 0, 256), &v.Shown), appendState(make([]byte, 0, 128), &v.Shown)
	for i := range v.Standings {
		if s := &v.Standings[i]; s.Rule != v.Shown.Rule || s.Index != v.Shown.Index {
			p, r = appendPolicy(append(p, separator...), s), appendState(append(r, separator...), s)
		}
	}
	both := string(append(p, r...))
	policies, states := both[:len(p)], both[len(p):]
	if earlier := only(h, ietfHeader); earlier != "" {
		if v.Decision.Allowed && leadsTighter(earlier, &v.Shown) {
			policies, states = joinLists(only(h, ietfPolicyHeader), policies), joinLists(earlier, states)
		} else {
			policies, states = joinLists(policies, only(h, ietfPolicyHeader)), joinLists(states, earlier)
		}
	}
	room := make([]string, 2)
	put(h, ietfPolicyHeader, policies, room)
	put(h, ietfHeader, states, room[1:])
}

// joinLists leaves out the members of second whose names are in first.
func joinLists(first, second string) string {
	list := first
	for member := range strings.SplitSeq(second, separator) {
		name, _, _ := strings.Cut(member, ";")
		if list == "" {
			list = member
		} else if member != "" && !strings.Contains(first, name+";") {
			list += separator + member
		}
	}
	return strings.Clone(list) // a foreign header's text lasts only until the next change
}

func appendName(b []byte, s *core.Standing) []byte {
	// Escaping leaves no quote, backslash, separator or byte that a field's string cannot hold.
	b = append(append(b, '"'), url.PathEscape(s.Rule)...)
	if s.Index > 0 { // an escaped name has no slash, so this is no other rule's
		b = appendParam(b, "/", int64(s.Index+1))
	}
	return append(b, '"')
}

func appendPolicy(b []byte, s *core.Standing) []byte {
	limit := s.Limit
	b = appendParam(appendName(b, s), ";q=", int64(limit.Capacity()))
	if limit.Algorithm() == store.AlgConcurrent {
		b = append(b, `;qu="concurrent-requests"`...)
	} else if limit.Count() > 0 {
		// For a bucket, the window is the time in which its whole capacity returns.
		window := limit.Window().Seconds() * float64(limit.Capacity()) / float64(limit.Count())
		b = appendParam(b, ";w=", int64(min(max(math.Ceil(window-1e-6), 1), maxFieldInteger)))
	}
	return b
}

func appendState(b []byte, s *core.Standing) []byte {
	b = appendParam(appendName(b, s), ";r=", int64(s.Remaining))
	if t := untilMore(s); t > 0 {
		b = appendParam(b, ";t=", seconds(t))
	}
	return b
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

// leadsTighter reports whether the first member of a RateLimit field leaves less than shown.
func leadsTighter(field string, shown *core.Standing) bool {
	first, _, _ := strings.Cut(field, separator)
	_, figures, found := strings.Cut(first, `";r=`)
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
