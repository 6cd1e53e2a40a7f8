package limitfile_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/weir/weir/ops/limitfile"
)

// maxSize is the size that the docs promise.
const maxSize = 1 << 20

// numbered repeats format, which takes a number, up to about size bytes.
func numbered(format string, size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

var shapes = map[string]func(size int) string{
	"keys":          func(n int) string { return api("keys:") + numbered("      key%d: [100/min]\n", n) },
	"JSON keys":     func(n int) string { return `{"rules":{"api":{"keys":{` + numbered(`"key%d":["100/min"],`, n) + "}}}}" },
	"empty keys":    func(n int) string { return api("keys:") + numbered("      k%d:\n", n) },
	"rules":         func(n int) string { return "rules:\n" + numbered(" r%d: {}\n", n) },
	"long name":     func(n int) string { return strings.Repeat("a", n/2) + ":\n" + numbered(" k%d: 1\n", n/2) },
	"brackets":      func(n int) string { return strings.Repeat("[", n) },
	"dashes":        func(n int) string { return strings.Repeat("- ", n/2) },
	"documents":     func(n int) string { return strings.Repeat("---\na\n", n/6) },
	"comments":      func(n int) string { return "rules:\n" + numbered(" # a\n r%d: {} # b\n", n) },
	"merges":        func(n int) string { return "a: &a {b: 1}\n" + numbered("k%d: &a {<<: *a, c: 1}\n", n) },
	"last line":     func(n int) string { return api("keys:") + numbered("      key%d: [100/min]\n", n) + "     a: [1/s]" },
	"one list":      func(n int) string { return api("limits: [" + strings.Repeat("a,", n/2) + "]") },
	"open brackets": func(n int) string { return strings.Repeat("[", 9000) + strings.Repeat("a,\n", n/3) },
	"blank lines":   func(n int) string { return "a: |\n x" + strings.Repeat("\n", n) + "b" },
}

// Bytes allocated stand in for time, which a busy machine would distort.
func TestWorkGrowsWithTheFile(t *testing.T) {
	s := newService(t)
	allocated := func(text string) float64 {
		s.write(text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_ = limitfile.Check(s.lim, s.path) // valid or not
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for name, shape := range shapes {
		if ratio := allocated(shape(80_000)) / allocated(shape(10_000)); ratio > 16 {
			t.Errorf("%s: 8 times the file takes %.0f times the memory", name, ratio)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	s := newService(b)
	for name, shape := range shapes {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				s.write(shape(size))
				for b.Loop() {
					_ = limitfile.Check(s.lim, s.path)
				}
			})
		}
	}
}

func TestBounds(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	largest := "rules: {}" + strings.Repeat(" ", maxSize-len("rules: {}"))
	s := newService(t)
	s.must(s.load(largest))
	for want, text := range map[string]string{
		"larger than 1048576 bytes": largest + " ",
		"aliases written out":       bomb,
		"nested more than 16 deep":  "rules: " + strings.Repeat("[", 1000),
	} {
		if err := s.load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}
