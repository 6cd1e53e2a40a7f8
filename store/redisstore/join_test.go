package redisstore

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/redistest"
)

func TestEveryScriptCompilesAndHasItsConstants(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	textOrComment, unknown := regexp.MustCompile(`'[^'\n]*'|--.*`), regexp.MustCompile(`\b[A-Z][A-Z_]*\b`)
	for needs := features(1); needs <= allFeatures; needs++ {
		text := sourceFor(needs).text
		if err := client.ScriptLoad(t.Context(), text).Err(); err != nil {
			t.Fatalf("features %b: %v", needs, err)
		}
		for _, name := range unknown.FindAllString(textOrComment.ReplaceAllString(text, ""), -1) {
			if name != "KEYS" && name != "ARGV" {
				t.Fatalf("features %b: %s has no value", needs, name)
			}
		}
	}
}

// A misspelt name would silently paste nothing.
func TestEverySectionIsBothWrittenAndPasted(t *testing.T) {
	all, pasted := sectionsOf(filesFor(allFeatures)), map[string]bool{"": true}
	for _, lines := range all {
		for _, line := range lines {
			if name, ok := strings.CutPrefix(strings.TrimSpace(line), "--> "); ok {
				if pasted[name] = true; all[name] == nil {
					t.Errorf("no file has a section %q", name)
				}
			}
		}
	}
	for name := range all {
		if !pasted[name] {
			t.Errorf("section %q is pasted nowhere", name)
		}
	}
}

func TestConstantsFoldInAFileWithWindowsLineEnds(t *testing.T) {
	got := foldConstants("local A, B = 1, '<d' -- two\r\nlocal C = 3\r\n-- C is odd\r\nreturn A, B, C, KEYS\r\n")
	if want := "-- 3 is odd\r\nreturn 1, '<d', 3, KEYS"; strings.TrimSpace(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
