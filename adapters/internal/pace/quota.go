package pace

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// quotaPrefixes begin the names of separate headers. The first is of IETF drafts up to 6.
var quotaPrefixes = [...]string{"Ratelimit-", "X-Ratelimit-", "X-Rate-Limit-"}

// A quota is what a response's headers say of one limit.
type quota struct {
	remaining float64
	reset     time.Duration // 0 if it is not given, or is past
}

// tighter reports whether q leaves less than other, or the same for longer.
func (q quota) tighter(other quota) bool {
	return q.remaining < other.remaining || q.remaining == other.remaining && q.reset > other.reset
}

// tightestQuota reads whichever kind of headers h has. The IETF field comes first,
// since it says when more quota comes, and the others may say when all of it has.
func tightestQuota(h http.Header, now time.Time) (quota, bool) {
	best, found := ietfQuota(h)
	if found && (best.remaining > 0 || best.reset > 0) {
		return best, true
	}
	for _, prefix := range quotaPrefixes {
		if q, ok := prefixedQuota(h, prefix, now); ok && (!found || q.tighter(best)) {
			best, found = q, true
		}
	}
	return best, found
}

// prefixedQuota reads a Remaining and a Reset header. Servers give the reset as
// seconds to wait, as a Unix time in seconds or milliseconds, or as a date.
func prefixedQuota(h http.Header, prefix string, now time.Time) (q quota, ok bool) {
	q.remaining, ok = parseNumber(h.Get(prefix + "Remaining"))
	text := h.Get(prefix + "Reset")
	n, _ := parseNumber(text)
	if n >= 1e12 {
		n /= 1000
	}
	if n >= 1e9 { // nobody asks for a wait of 31 years
		n -= float64(now.UnixMilli()) / 1000
	}
	q.reset = durationOf(n)
	for _, layout := range [...]string{time.RFC3339, http.TimeFormat} {
		if until, err := time.Parse(layout, text); err == nil {
			q.reset = max(until.Sub(now), 0)
		}
	}
	return q, ok
}

// ietfQuota reads the RateLimit field. From draft 8 that is a list, as in
// `"day";r=0;t=30, "hour";r=5`. In draft 7 it is `limit=9, remaining=0, reset=30`.
func ietfQuota(h http.Header) (best quota, found bool) {
	consider := func(items []string, remaining, reset string) {
		if n, ok := parseNumber(valueOf(items, remaining)); ok {
			wait, _ := parseSeconds(valueOf(items, reset))
			if q := (quota{n, wait}); !found || q.tighter(best) {
				best, found = q, true
			}
		}
	}
	members := splitField(strings.Join(h.Values("Ratelimit"), ","), ',')
	consider(members, "remaining", "reset")
	for _, member := range members {
		consider(splitField(member, ';')[1:], "r", "t")
	}
	return best, found
}

// splitField splits a structured field at each sep that is outside its strings.
func splitField(field string, sep byte) (parts []string) {
	start, quoted := 0, false
	for i := 0; i < len(field); i++ {
		switch c := field[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == sep && !quoted:
			parts, start = append(parts, field[start:i]), i+1
		}
	}
	return append(parts, field[start:])
}

func valueOf(items []string, name string) string {
	for _, item := range items {
		if key, value, _ := strings.Cut(item, "="); strings.TrimSpace(key) == name {
			return value
		}
	}
	return ""
}

// parseNumber takes digits with an optional fraction.
func parseNumber(text string) (float64, bool) {
	text = strings.TrimSpace(text)
	if strings.TrimLeft(text, "0123456789.") != "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil || math.IsInf(n, 1)
}

func parseSeconds(text string) (time.Duration, bool) {
	n, ok := parseNumber(text)
	return durationOf(n), ok
}

// durationOf rounds to milliseconds, and keeps within 0 and about 285 years.
func durationOf(seconds float64) time.Duration {
	return time.Duration(math.Round(min(max(seconds, 0), 9e9)*1000)) * time.Millisecond
}
