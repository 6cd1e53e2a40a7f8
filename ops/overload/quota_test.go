//go:build unix

package overload_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/ops/overload"
)

func TestCPUIsAShareOfTheQuota(t *testing.T) {
	const (
		v2      = "cgroup2 ROOT/sys/fs/cgroup cgroup2 rw 0 0\n"
		v1      = "cgroup ROOT/sys/fs/cgroup/cpu,cpuacct cgroup rw,cpu,cpuacct 0 0\n"
		v1Dir   = "cpu,cpuacct/"
		v1Apart = "cgroup ROOT/sys/fs/cgroup/cpu cgroup rw,cpu 0 0\ncgroup ROOT/sys/fs/cgroup/cpuacct cgroup rw,cpuacct 0 0\n" +
			"cgroup ROOT/sys/fs/cgroup/cpuset cgroup rw,cpuset 0 0\ncgroup2 ROOT/sys/fs/cgroup/unified cgroup2 rw 0 0\n"
		stat = "../../../proc/stat"
		idle = "cpu 0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0\n"
		busy = "cpu 10000 10000 10000 110000 30000 10000 10000 10000 5000 0\n" +
			"cpu0 10000 10000 10000 40000 30000 0 0 0 5000 0\ncpu1 0 0 0 70000 0 10000 10000 10000 0 0\nintr 1 2 3 4 5 6 7 8 9\n"
		elapsed = 1000 * time.Second // dwarfs what the test itself uses
	)
	v2Used := func(cores float64) string { return fmt.Sprintf("usage_usec %.0f\n", cores*elapsed.Seconds()*1e6) }
	v1Used := func(cores float64) string { return fmt.Sprintf("%.0f\n", cores*elapsed.Seconds()*1e9) }
	for _, c := range []struct {
		name, mounts, own string
		before, after     files
		want              float64
	}{
		{"v2, half a core", v2, "0::/",
			files{"cpu.max": "50000 100000", "cpu.stat": v2Used(0)}, files{"cpu.stat": v2Used(0.45)}, 0.9},
		{"v2, resized", v2, "0::/",
			files{"cpu.max": "50000 100000", "cpu.stat": v2Used(0)}, files{"cpu.max": "150000 100000", "cpu.stat": v2Used(0.45)}, 0.3},
		{"v2, fewer cores than quota", v2, "0::/",
			files{"cpu.max": "800000 100000", "cpuset.cpus.effective": "0-1", "cpu.stat": v2Used(0)}, files{"cpu.stat": v2Used(1.5)}, 0.75},
		{"v2, a parent's quota and a busy neighbour", v2, "0::/pod/app",
			files{
				"pod/cpu.max": "200000 100000", "pod/cpu.stat": v2Used(0), "pod/app/cpu.max": "max 100000", "pod/app/cpu.stat": v2Used(0),
				"pod/ap/cpu.max": "10000 100000", "pod/ap/cpu.stat": v2Used(0),
			},
			files{"pod/cpu.stat": v2Used(1.2), "pod/app/cpu.stat": v2Used(1), "pod/ap/cpu.stat": v2Used(0.1)}, 0.6},
		{"v2, no quota", v2, "0::/",
			files{"cpu.max": "max 100000", "cpu.stat": v2Used(0)}, files{"cpu.stat": v2Used(1)}, 0},
		{"v1, in a container", v1, "4:cpu,cpuacct:/docker/abc",
			files{v1Dir + "cpu.cfs_quota_us": "25000", v1Dir + "cpu.cfs_period_us": "100000", v1Dir + "cpuacct.usage": v1Used(0)},
			files{v1Dir + "cpuacct.usage": v1Used(0.2)}, 0.8},
		{"v1, a service on a host", v1, "5:memory:/other\n4:cpu,cpuacct:/app",
			files{v1Dir + "app/cpu.cfs_quota_us": "150000", v1Dir + "app/cpu.cfs_period_us": "100000", v1Dir + "app/cpuacct.usage": v1Used(0)},
			files{v1Dir + "app/cpuacct.usage": v1Used(0.75)}, 0.5},
		{"v1 beside v2, each controller apart", v1Apart, "3:cpuset:/app\n2:cpuacct:/app\n1:cpu:/app\n0::/other",
			files{
				"cpu/app/cpu.cfs_quota_us": "800000", "cpu/app/cpu.cfs_period_us": "100000",
				"cpuset/app/cpuset.cpus": "0-2,7", "cpuacct/app/cpuacct.usage": v1Used(0),
			},
			files{"cpuacct/app/cpuacct.usage": v1Used(1)}, 0.25},
		{"v1, no quota: the machine", v1, "4:cpu,cpuacct:/",
			files{v1Dir + "cpu.cfs_quota_us": "-1", v1Dir + "cpu.cfs_period_us": "100000", v1Dir + "cpuacct.usage": v1Used(0), stat: idle},
			files{v1Dir + "cpuacct.usage": v1Used(1), stat: busy}, 0.3},
		{"no control groups: the machine", "", "", files{stat: idle}, files{stat: busy}, 0.3},
		{"a quota comes before the machine", v2, "0::/",
			files{"cpu.max": "100000 100000", "cpu.stat": v2Used(0), stat: idle}, files{"cpu.stat": v2Used(0.1), stat: busy}, 0.1},
		{"the host's tree is mounted too", v2 + "cgroup2 ROOT/host/cgroup cgroup2 rw 0 0\n", "0::/",
			files{"cpu.max": "50000 100000", "cpu.stat": v2Used(0)}, files{"cpu.stat": v2Used(0.45) + "user_usec 1\n"}, 0.9},
		{"a count that cannot be read is no reading", v2, "0::/",
			files{"cpu.max": "50000 100000", "cpu.stat": "usage_usec x"}, files{"cpu.stat": v2Used(0.45)}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := t.TempDir()
			if strings.ContainsAny(root, " \t") {
				t.Fatalf("a mount table cannot name %q; set TMPDIR", root)
			}
			writeFiles(t, root, "proc", files{"mounts": strings.ReplaceAll(c.mounts, "ROOT", root), "self/cgroup": c.own + "\n"})
			writeFiles(t, root, "sys/fs/cgroup", files{"cgroup.controllers": "cpuset cpu\n"})
			writeFiles(t, root, "sys/fs/cgroup", c.before)
			synctest.Test(t, func(t *testing.T) {
				signal := overload.CPUUnder(root)
				writeFiles(t, root, "sys/fs/cgroup", c.after)
				time.Sleep(elapsed)
				for range 2 { // a second watch gets the same reading
					if got := signal(); math.IsNaN(got) || math.Abs(got-c.want) > 0.01 {
						t.Errorf("signal = %v, want %v", got, c.want)
					}
				}
			})
		})
	}
}

func FuzzCPUIsAShareWhateverTheFilesSay(f *testing.F) {
	f.Add("0::/a/../b", "50000 100000", "0-1,4", "usage_usec 7", "cpu0 1 2 3 4 5 6 7 8")
	f.Add("::", "1 0", "3-1", "usage_usec -1", "cpu0")
	f.Fuzz(func(t *testing.T, own, quota, cpus, used, stat string) {
		root := t.TempDir()
		writeFiles(t, root, "proc", files{"mounts": "cgroup2 " + root + "/sys/fs/cgroup cgroup2 rw 0 0", "self/cgroup": own, "stat": "cpu0 0 0 0 0 0 0 0 0"})
		writeFiles(t, root, "sys/fs/cgroup", files{"cpu.max": quota, "cpuset.cpus.effective": cpus, "cpu.stat": "usage_usec 0"})
		synctest.Test(t, func(t *testing.T) {
			signal := overload.CPUUnder(root)
			writeFiles(t, root, ".", files{"sys/fs/cgroup/cpu.stat": used, "proc/stat": stat})
			time.Sleep(time.Second)
			if got := signal(); math.IsNaN(got) || got < 0 || got > 1 {
				t.Errorf("signal = %v, want from 0 to 1", got)
			}
		})
	})
}

type files = map[string]string

func writeFiles(t *testing.T, root, dir string, all files) {
	t.Helper()
	for name, text := range all {
		path := filepath.Join(root, dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
