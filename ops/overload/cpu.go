package overload

import (
	"math"
	"runtime"
	"strings"
	"sync"
	"time"
)

// shortestSample spans two of the scheduler's usual quota periods, and twenty of
// the ticks in which the kernel counts.
const shortestSample = 200 * time.Millisecond

// CPU returns a signal for [Watch]: the share of the available CPU that was used
// since the previous reading, from 0 to 1. It is the higher of
//
//   - this process's use of the cores that Go may run on (GOMAXPROCS), and
//   - on Linux, the container's use of its quota (cgroup v1 or v2, also a parent
//     group's quota), or without a quota the whole machine's use.
//
// It gives NaN until it is 200 ms old, and where none of these can be read.
// Several watches may share it.
func CPU() func() float64 { return cpuSignal("/") }

func cpuSignal(root string) func() float64 {
	groups := ownGroups(root)
	read := func() []usage {
		var all []usage
		for _, g := range groups {
			all = append(all, g.usage()...)
		}
		if len(all) == 0 {
			all = machineUsage(root)
		}
		return append(all, usage{"process", processSeconds(), float64(min(runtime.GOMAXPROCS(0), runtime.NumCPU()))})
	}

	var mu sync.Mutex
	share, before, then := math.NaN(), read(), time.Now()
	return func() float64 {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(then) >= shortestSample {
			after, now := read(), time.Now()
			share = busiest(before, after, now.Sub(then))
			before, then = after, now
		}
		return share
	}
}

// A usage is the CPU time that something has used so far, and how fast it may use it.
type usage struct {
	of      string
	seconds float64
	cores   float64
}

func busiest(before, after []usage, elapsed time.Duration) float64 {
	share := math.NaN()
	for _, b := range before {
		for _, a := range after {
			used := (a.seconds - b.seconds) / a.cores / elapsed.Seconds()
			if a.of == b.of && used >= 0 && (math.IsNaN(share) || used > share) {
				share = min(used, 1)
			}
		}
	}
	return share
}

// ticksPerSecond is USER_HZ, the unit of /proc/stat on every processor that Go supports.
const ticksPerSecond = 100

func machineUsage(root string) []usage {
	u := usage{of: "machine"}
	for line := range strings.Lines(readText(root, "proc/stat")) {
		// cpu0 user nice system idle iowait irq softirq steal; "cpu" alone is the total.
		f := strings.Fields(line)
		if len(f) < 9 || !strings.HasPrefix(f[0], "cpu") || f[0] == "cpu" {
			continue
		}
		u.cores++
		for _, busy := range []int{1, 2, 3, 6, 7, 8} {
			u.seconds += number(f[busy]) / ticksPerSecond
		}
	}
	if u.cores == 0 {
		return nil
	}
	return []usage{u}
}
