package overload

import (
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// unified stands for cgroup v2, whose one tree has no controller's name.
const unified = ""

// A group is a Linux control group: its path, and where each controller's tree is mounted.
type group struct {
	path   string
	mounts map[string]string
}

// ownGroups returns the process's control group and those above it. In a
// container the top of the mounted tree is the container's own group, and the
// groups below it may have no files.
func ownGroups(root string) []group {
	mounts, controller := groupMounts(root), unified
	if mounts["cpu"] != "" {
		controller = "cpu" // a machine with both versions gives each controller to one
	}
	own := "/"
	for line := range strings.Lines(readText(root, "proc/self/cgroup")) {
		// 4:cpu,cpuacct:/app in v1, and 0::/app in v2
		f := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(f) == 3 && slices.Contains(strings.Split(f[1], ","), controller) {
			own = path.Join("/", f[2])
		}
	}
	groups := []group{{"/", mounts}}
	for ; own != "/"; own = path.Dir(own) {
		groups = append(groups, group{own, mounts})
	}
	return groups
}

// groupMounts looks only under /sys: a tree mounted elsewhere is usually the host's.
func groupMounts(root string) map[string]string {
	mounts := map[string]string{}
	for line := range strings.Lines(readText(root, "proc/mounts")) {
		f := strings.Fields(line) // source, directory, type, options
		if len(f) < 4 || !strings.HasPrefix(f[1], filepath.Join(root, "sys")+"/") {
			continue
		}
		switch f[2] {
		case "cgroup2":
			mounts[unified] = f[1]
		case "cgroup":
			for controller := range strings.SplitSeq(f[3], ",") {
				mounts[controller] = f[1]
			}
		}
	}
	return mounts
}

// usage returns nothing for a group without a quota. It reads the quota each
// time, as a running container can be resized.
func (g group) usage() []usage {
	var quota, period, used, cpus string
	var perSecond float64
	if g.mounts["cpu"] != "" {
		quota, period = g.read("cpu", "cpu.cfs_quota_us"), g.read("cpu", "cpu.cfs_period_us")
		used, perSecond = g.read("cpuacct", "cpuacct.usage"), 1e9
		cpus = g.read("cpuset", "cpuset.cpus")
	} else {
		quota, period, _ = strings.Cut(g.read(unified, "cpu.max"), " ")
		_, used, _ = strings.Cut(g.read(unified, "cpu.stat"), "usage_usec ")
		used, _, _ = strings.Cut(used, "\n")
		perSecond, cpus = 1e6, g.read(unified, "cpuset.cpus.effective")
	}
	cores := number(quota) / number(period) // no quota is -1 in v1, and "max" in v2
	if n := countCPUs(cpus); n > 0 {
		cores = min(cores, n)
	}
	if seconds := number(used) / perSecond; cores > 0 && seconds >= 0 {
		return []usage{{g.path, seconds, cores}}
	}
	return nil
}

func (g group) read(controller, name string) string {
	if g.mounts[controller] == "" {
		return ""
	}
	return readText(g.mounts[controller], g.path, name)
}

// countCPUs counts a list such as "0-3,8". It gives NaN for anything else.
func countCPUs(list string) (n float64) {
	for span := range strings.SplitSeq(list, ",") {
		if first, last, ok := strings.Cut(span, "-"); ok {
			n += number(last) - number(first)
		} else if math.IsNaN(number(span)) {
			return math.NaN()
		}
		n++
	}
	return n
}

// number gives NaN for text that is not a count, so that no sum or ratio with it is a reading.
func number(text string) float64 {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return math.NaN()
	}
	return float64(n)
}

// readText gives "" for a file that cannot be read, as on every system but Linux.
func readText(elements ...string) string {
	text, _ := os.ReadFile(filepath.Join(elements...))
	return strings.TrimSpace(string(text))
}
