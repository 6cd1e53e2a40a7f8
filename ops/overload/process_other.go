//go:build !unix && !windows

package overload

import "math"

func processSeconds() float64 { return math.NaN() }
