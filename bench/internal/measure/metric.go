package measure

import (
	"math"
	"strconv"
)

// A Sample is what one measurement found.
type Sample map[*Metric]float64

// A Metric is a kind of figure.
type Metric struct {
	Format         func(float64) string
	HigherIsBetter bool
}

// The metrics. Spans of time are in nanoseconds.
var (
	Time    = &Metric{Format: span} // elapsed, over the requests of all callers
	Rate    = &Metric{Format: unit(1e-3, "k/s"), HigherIsBetter: true}
	Allocs  = &Metric{Format: func(v float64) string { return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64) }}
	Slowest = &Metric{Format: span}
	Latency = &Metric{Format: span} // the mean time that a caller waits
	P99     = &Metric{Format: span}
	Slow    = &Metric{Format: whole} // a count of decisions

	BytesPerKey = &Metric{Format: unit(1, " B")}
	PeakHeap    = &Metric{Format: unit(100, "% of the cap")}
	Evictions   = &Metric{Format: whole}

	RedisCPU = &Metric{Format: func(v float64) string { return span(v) + ", " + Digits(1e6/v) + "k/s a core" }}
	Reached  = &Metric{Format: unit(100, "%")} // what was asked of Redis, for each request
	Waited   = &Metric{Format: unit(100, "%")} // the share of requests that waited for Redis
)

// Digits writes v with three significant digits, or whole if it has more.
func Digits(v float64) string {
	decimals := 0
	for bound := 99.95; v != 0 && math.Abs(v) < bound; bound /= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

func whole(v float64) string { return strconv.FormatFloat(v, 'f', 0, 64) }

func unit(scale float64, name string) func(float64) string {
	return func(v float64) string { return Digits(v*scale) + name }
}

func span(ns float64) string {
	switch {
	case ns >= 1e6:
		return Digits(ns/1e6) + " ms"
	case ns >= 1e3:
		return Digits(ns/1e3) + " µs"
	default:
		return Digits(ns) + " ns"
	}
}
