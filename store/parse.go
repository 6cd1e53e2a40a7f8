package store

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/calendar"
)

const (
	day         = 24 * time.Hour
	maxTextSize = 200
	forms       = `write it like "100/min", "100/min fixed", "100/min log", "10/s burst 5", "10/s queue 20", "1000 monthly", "5 concurrent" or "unlimited"`
)

var (
	concurrentText = regexp.MustCompile(`(?i)^(?:(\S+) concurrent|concurrent (\S+))$`)
	quotaText      = regexp.MustCompile(`(?i)^(.+?) ?(?:r|reqs?|requests?)?(?: (daily|weekly|monthly)| ?(?:/|\bper\b) ?(?:1 ?)?(month))$`)
	rateText       = regexp.MustCompile(`(?i)^(.+?) ?(?:r|reqs?|requests?)? ?(?:/|\bper\b) ?(.+?)` +
		`(?:,? (?:(sliding(?: window)?|fixed(?: window)?|(?:sliding )?log)|(burst|queue)(?: ?[=:] ?| )(\S+)))?$`)
	countText = regexp.MustCompile(`^\d+(?:_\d+)*$`)
	spanText  = regexp.MustCompile(`^(\d+(?:\.\d{1,2})?)? ?(\pL+) ?`)
)

// units lists the spellings of each unit, longest unit first. String uses the
// first spelling.
var units = []struct {
	size  time.Duration
	names string
}{
	{7 * day, "week weeks w"},
	{day, "day days d"},
	{time.Hour, "h hr hrs hour hours"},
	{time.Minute, "min mins minute minutes m"},
	{time.Second, "s sec secs second seconds"},
	{time.Millisecond, "ms millisecond milliseconds"},
	{time.Microsecond, "us µs μs microsecond microseconds"},
	{time.Nanosecond, "ns"},
}

var quotaNames = map[time.Duration]string{calendar.Day: "daily", calendar.Week: "weekly", calendar.Month: "monthly"}

// ParseLimit reads a limit as [Limit.String] writes it, or as people type it:
//
//	100/min   100 per minute   5/15min   10r/s   10_000/Day   sliding window
//	100/min log                                               sliding log
//	100/min fixed                                             fixed window
//	10/s burst 5                                              token bucket
//	10/s queue 20                                             leaky bucket
//	1000 daily   1000 weekly   1000 monthly   1000/month      quota
//	5 concurrent
//	unlimited
//
// It refuses what could be read in two ways, such as "1,000/min" and "5/M".
func ParseLimit(text string) (Limit, error) {
	if len(text) > maxTextSize {
		return Limit{}, fmt.Errorf("a limit is at most %d bytes long, got %d; %s", maxTextSize, len(text), forms)
	}
	l, err := parse(strings.Join(strings.Fields(text), " "))
	if err == nil {
		err = l.Validate()
	}
	if err != nil {
		return Limit{}, fmt.Errorf("limit %q: %w", text, err)
	}
	return l, nil
}

func parse(text string) (Limit, error) {
	if strings.EqualFold(text, "unlimited") {
		return Unlimited(), nil
	}
	if m := concurrentText.FindStringSubmatch(text); m != nil {
		n, err := parseCount(m[1] + m[2])
		return Concurrent(n), err
	}
	if m := quotaText.FindStringSubmatch(text); m != nil {
		n, err := parseCount(m[1])
		switch strings.ToLower(m[2]) {
		case "daily":
			return Daily(n), err
		case "weekly":
			return Weekly(n), err
		}
		return Monthly(n), err
	}
	m := rateText.FindStringSubmatch(text)
	if m == nil {
		return Limit{}, errors.New(forms)
	}
	n, err := parseCount(m[1])
	if err != nil {
		return Limit{}, err
	}
	window, err := parseSpan(m[2])
	if err != nil {
		return Limit{}, err
	}
	switch strings.ToLower(m[3] + m[4]) {
	case "fixed", "fixed window":
		return FixedWindow(n, window), nil
	case "log", "sliding log":
		return SlidingLog(n, window), nil
	case "burst":
		burst, err := parseCount(m[5])
		return TokenBucket(n, window, burst), err
	case "queue":
		queue, err := parseCount(m[5])
		return LeakyBucket(n, window, queue), err
	}
	return SlidingWindow(n, window), nil
}

func parseCount(text string) (int, error) {
	if !countText.MatchString(text) {
		return 0, fmt.Errorf("%q is not a whole number of 0 or more; write digits alone, like 1000 or 1_000", text)
	}
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || int64(n) > maxCount {
		return 0, fmt.Errorf(`%s is more than %d; for no limit write "unlimited"`, text, maxCount)
	}
	return n, nil
}

// ParseSpan reads a span of time as it is written in a limit: "10min",
// "2 hours", "1h30m", "7d".
func ParseSpan(text string) (time.Duration, error) {
	if len(text) > maxTextSize {
		return 0, fmt.Errorf(`a span of time is at most %d bytes long, got %d; write it like "15min"`, maxTextSize, len(text))
	}
	return parseSpan(strings.Join(strings.Fields(text), " "))
}

// parseSpan takes the units in falling order, so that "s s" is no span.
func parseSpan(text string) (time.Duration, error) {
	var total time.Duration
	previous := maxWindow
	for rest := text; ; {
		m := spanText.FindStringSubmatch(rest)
		if m == nil || m[1] == "" && m[0] != text {
			return 0, fmt.Errorf(`%q is not a span of time; write it like "s", "15min", "1h30min" or "day"`, text)
		}
		unit, err := parseUnit(m[2])
		if err != nil {
			return 0, err
		}
		if unit >= previous {
			return 0, fmt.Errorf(`%q must name its units from long to short, like "1h30min"`, text)
		}
		part, ok := multiply(unit, m[1])
		if total += part; !ok || total > maxWindow {
			return 0, fmt.Errorf("%q is longer than ten years", text)
		}
		if previous, rest = unit, rest[len(m[0]):]; rest == "" {
			return total, nil
		}
	}
}

// multiply returns number units, where number is empty or has up to two decimals.
func multiply(unit time.Duration, number string) (product time.Duration, ok bool) {
	if number == "" {
		return unit, true
	}
	whole, fraction, _ := strings.Cut(number, ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || n > int64(maxWindow/unit) {
		return 0, false
	}
	hundredths, err := strconv.Atoi((fraction + "00")[:2])
	return unit*time.Duration(n) + unit*time.Duration(hundredths)/100, err == nil
}

func parseUnit(name string) (time.Duration, error) {
	if name == "M" {
		return 0, errors.New(`"M" could be minutes or months; write "min" or "month"`)
	}
	for _, u := range units {
		for spelling := range strings.FieldsSeq(u.names) {
			if strings.EqualFold(name, spelling) {
				return u.size, nil
			}
		}
	}
	return 0, fmt.Errorf(`%q is not a unit of fixed length; use ms, s, min, h, day or week (a month may be "30d", and a calendar quota is "1000 monthly")`, name)
}

// String returns the text that [ParseLimit] reads back as l.
func (l Limit) String() string {
	rate := strconv.Itoa(l.count) + "/" + spanString(l.window)
	switch l.algorithm {
	case AlgSlidingWindow:
		return rate
	case AlgSlidingLog:
		return rate + " log"
	case AlgFixedWindow:
		return rate + " fixed"
	case AlgTokenBucket:
		return rate + " burst " + strconv.Itoa(l.capacity)
	case AlgLeakyBucket:
		return rate + " queue " + strconv.Itoa(l.capacity-1)
	case AlgCalendar:
		return strconv.Itoa(l.count) + " " + quotaNames[l.window]
	case AlgConcurrent:
		return strconv.Itoa(l.count) + " concurrent"
	case AlgUnlimited:
		return "unlimited"
	}
	return "invalid"
}

func spanString(d time.Duration) string {
	for _, u := range units {
		name, _, _ := strings.Cut(u.names, " ")
		if d == u.size {
			return name
		}
		if d > 0 && d%u.size == 0 {
			return strconv.FormatInt(int64(d/u.size), 10) + name
		}
	}
	return d.String()
}

// MarshalText implements [encoding.TextMarshaler] with [Limit.String].
func (l Limit) MarshalText() ([]byte, error) { return []byte(l.String()), l.Validate() }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseLimit].
func (l *Limit) UnmarshalText(text []byte) error {
	parsed, err := ParseLimit(string(text))
	if err == nil {
		*l = parsed
	}
	return err
}
