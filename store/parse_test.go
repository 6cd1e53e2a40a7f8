package store_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/store"
)

// spellings gives each limit as String writes it, and then as people type it.
var spellings = map[store.Limit][]string{
	store.SlidingWindow(100, time.Minute): {
		"100/min", "100 per minute", "100/1m", "100/60s", " 100 /\tMIN\n", "100 requests per minute",
		"100req/min", "100/min sliding", "100/min, sliding window", "0100/min",
	},
	store.SlidingWindow(5, 15*time.Minute):       {"5/15min", "5 per 15 minutes", "5/0.25h"},
	store.SlidingWindow(10, time.Second):         {"10/s", "10r/s", "10 PER Sec", "10/1000ms"},
	store.SlidingWindow(10_000, day):             {"10000/day", "10_000/Day", "10000/24h"},
	store.SlidingWindow(0, time.Hour):            {"0/h", "0 per hour"},
	store.SlidingWindow(1, 90*time.Minute):       {"1/90min", "1/1h30m", "1/1.5h", "1 request per 1 hour 30 minutes"},
	store.SlidingWindow(1, 14*day):               {"1/2week", "1/2w", "1/14d"},
	store.SlidingWindow(1, 500*time.Microsecond): {"1/500us", "1/500µs", "1/0.5ms"},
	store.SlidingWindow(1, 1500):                 {"1/1500ns", "1/1.5us"},
	store.SlidingLog(100, time.Minute):           {"100/min log", "100 per minute, sliding log"},
	store.FixedWindow(100, time.Minute):          {"100/min fixed", "100/min Fixed Window"},
	store.TokenBucket(10, time.Second, 5):        {"10/s burst 5", "10r/s burst=5", "10/s, Burst: 5"},
	store.LeakyBucket(10, time.Second, 20):       {"10/s queue 20", "10 per second, queue = 20"},
	store.LeakyBucket(10, time.Second, 0):        {"10/s queue 0"},
	store.Daily(1000):                            {"1000 daily", "1_000 requests Daily"},
	store.Weekly(0):                              {"0 weekly"},
	store.Monthly(1000):                          {"1000 monthly", "1000/month", "1000 per Month", "1000req/1 month"},
	store.Concurrent(5):                          {"5 concurrent", "Concurrent 5"},
	store.Unlimited():                            {"unlimited", " Unlimited "},
}

// refusals gives a part of the error for each text.
var refusals = map[string]string{
	// Each of these could be read in two ways.
	"1,000/min":             "write digits alone",
	"1.000/min":             "write digits alone",
	"1 000/min":             "write digits alone",
	"1.5/s":                 "write digits alone",
	"1k/min":                "write digits alone",
	"1e3/min":               "write digits alone",
	"0x10/s":                "write digits alone",
	"5/M":                   "minutes or months",
	"5/2M":                  "minutes or months",
	"5/3months":             `"30d"`,
	"5/month fixed":         `"1000 monthly"`,
	"1,000 monthly":         "write digits alone",
	"-1 daily":              "0 or more",
	"monthly":               `write it like "100/min"`,
	"5/year":                "not a unit of fixed length",
	"5/60":                  "not a span of time",
	"5/1.000s":              "not a span of time",
	"5/1,5s":                "not a span of time",
	"5/1h30":                "not a span of time",
	"5/s/s":                 "not a span of time",
	"5/s s":                 "not a span of time",
	"5/30s1h":               "from long to short",
	"5/s, 100/min":          "not a span of time",
	"5/s burst 2 fixed":     "not a span of time",
	"5/s fixed burst 2":     "not a span of time",
	"5/s burst 1,000":       "write digits alone",
	"100":                   `write it like "100/min"`,
	"":                      `write it like "100/min"`,
	"/min":                  `write it like "100/min"`,
	"100/":                  `write it like "100/min"`,
	"concurrent":            `write it like "100/min"`,
	"-1/min":                "0 or more",
	"-1 concurrent":         "0 or more",
	"1_/min":                "write digits alone",
	"５/min":                 "write digits alone",
	"5/-1s":                 "not a span of time",
	"5/s burst":             "not a span of time",
	"5/0s":                  "window must be positive",
	"5/10ns":                "at least 1µs",
	"5/3651d":               "longer than ten years",
	"5/s burst 0":           "burst must be at least 1",
	"10001/min log":         "use a sliding window",
	"100000000000001/s":     `write "unlimited"`,
	"9223372036854775808/s": `write "unlimited"`,
}

func TestParseLimit(t *testing.T) {
	for want, texts := range spellings {
		if got := want.String(); got != texts[0] {
			t.Errorf("String() = %q, want %q", got, texts[0])
		}
		for _, text := range texts {
			if got, err := store.ParseLimit(text); got != want || err != nil {
				t.Errorf("ParseLimit(%q) = %v, %v, want %v", text, got, err, want)
			}
		}
	}
}

func TestParseLimitRefuses(t *testing.T) {
	for text, want := range refusals {
		got, err := store.ParseLimit(text)
		wantError(t, text, err, want)
		wantError(t, text, err, fmt.Sprintf("limit %q", text))
		if got != (store.Limit{}) {
			t.Errorf("ParseLimit(%q) = %v, want the zero Limit", text, got)
		}
	}
}

func TestLongTextIsRefusedWithoutBeingRepeated(t *testing.T) {
	text := strings.Repeat("1", 1<<20)
	_, limitErr := store.ParseLimit(text + "/s")
	_, spanErr := store.ParseSpan(text + "s")
	for name, err := range map[string]error{"ParseLimit": limitErr, "ParseSpan": spanErr} {
		if message := fmt.Sprint(err); len(message) > 300 || !strings.Contains(message, "at most 200 bytes") {
			t.Errorf("%s: got %.80q (%d bytes), want a short error with the size limit", name, message, len(message))
		}
	}
}

func TestParseSpan(t *testing.T) {
	for _, tt := range []struct {
		text string
		want time.Duration
		err  string
	}{
		{"10min", 10 * time.Minute, ""},
		{" 2  Hours ", 2 * time.Hour, ""},
		{"1h30m", 90 * time.Minute, ""},
		{"1w 1d 1h 1m 1s 1ms 1us 1ns", 8*day + time.Hour + time.Minute + 1_001_001_001, ""},
		{"day", day, ""},
		{"1.05s", 1050 * time.Millisecond, ""},
		{"0s", 0, ""},
		{"3650d", tenYears, ""},
		{"3650d1s", 0, "longer than ten years"},
		{"521.99w", 0, "longer than ten years"},
		{"99999999999999999999s", 0, "longer than ten years"},
		{"", 0, "not a span of time"},
		{"10", 0, "not a span of time"},
		{"-1s", 0, "not a span of time"},
		{"1h min", 0, "not a span of time"},
		{"1s1s", 0, "from long to short"},
		{"1M", 0, "minutes or months"},
		{"1mo", 0, "not a unit of fixed length"},
	} {
		got, err := store.ParseSpan(tt.text)
		wantError(t, tt.text, err, tt.err)
		if got != tt.want {
			t.Errorf("ParseSpan(%q) = %v, want %v", tt.text, got, tt.want)
		}
	}
}

func TestLimitAsJSON(t *testing.T) {
	want := store.TokenBucket(10, time.Second, 5)
	data, err := json.Marshal(want)
	if string(data) != `"10/s burst 5"` {
		t.Fatalf("got %s, %v", data, err)
	}
	var got store.Limit
	if err := json.Unmarshal(data, &got); got != want {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	if err := json.Unmarshal([]byte(`"5/M"`), &got); err == nil || got != want {
		t.Errorf("bad text: got %v, %v, want an error and the limit as it was", got, err)
	}
	_, err = json.Marshal(store.Limit{})
	wantError(t, store.Limit{}, err, "zero Limit")
}
