package limitfile_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/weir/weir/ops/limitfile"
)

func TestWaysToSaveOneFile(t *testing.T) {
	data, err := os.ReadFile("testdata/limits.yaml")
	if err != nil {
		t.Fatal(err)
	}
	sample := string(data)
	wide := func(order binary.AppendByteOrder) string {
		var b []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + sample)) {
			b = order.AppendUint16(b, unit)
		}
		return string(b)
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	const compact = `{"rules":{"ip":{"limits":["20\/s","300/min"]},"api":{"plans":{"free":["60/min"],"pro":["6000/min"]},` +
		`"keys":{"acme":["unlimited"]},"ban":"10min","dry_run":true}}}`
	for name, text := range map[string]string{
		"plain":            sample,
		"byte order mark":  "\uFEFF" + sample,
		"UTF-16LE":         wide(binary.LittleEndian),
		"UTF-16BE":         wide(binary.BigEndian),
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"no final newline": strings.TrimSpace(sample),
		"comments":         replace("\n", " # é: [\n# more\n"),
		"blank lines":      replace("\n", " \t\n\t\n\n"),
		"tabs after names": replace(": ", ":\t", ", ", ",\t"),
		"markers":          "%YAML 1.2\n---\n" + sample + "...\n",
		"field spellings":  replace("rules", "Rules", "limits", "LIMITS", "dry_run: true", "dryRun: Yes"),
		"no brackets":      replace("[60/min]", "60/min", "[unlimited]", `"Unlimited"`),
		"dashes":           replace(" [20/s, 300/min]", "\n    - 20/s\n    - 300/min", " [60/min]", "\n        - 60/min"),
		"wrapped list":     replace("[20/s, 300/min]", "[\n\t20/s,\n\t300 per\n        minute,\n    ]"),
		"tabs in a list":   replace("[20/s, 300/min]", "[\n\t20/s,\n\t300/min\n\t]", " [60/min]", "\n\t# note\n        - \t60/min"),
		"folded":           replace("10min", ">-\n      10min"),
		"literal":          replace("10min", "|\n      10 min"),
		"as people type":   replace("20/s", "20r/s", "300/min", "300 per minute", "6000/min", "6_000/1m", "10min", "10 Minutes"),
		"JSON":             compact,
		"JSON with tabs":   strings.NewReplacer("{", "{\n\t", ",", ",\n\t", ":", " : ").Replace(compact),
	} {
		t.Run(name, func(t *testing.T) {
			s := newService(t)
			s.must(s.load(text))
			s.expect("ip [20/s 300/min]; api [2/s] map[free:[60/min] pro:[6000/min]] keys 1 ban 10m0s dry; all [3/s]", 0)
		})
	}
}

func TestEachFileReplacesTheLast(t *testing.T) {
	s := newService(t)
	for _, c := range []struct{ text, want string }{
		{api("limits: [9/s, 9/s log, 9/s fixed, 9/s burst 3, 9/s queue 3, 9 concurrent]"),
			withAPI("[9/s 9/s log 9/s fixed 9/s burst 3 9/s queue 3 9 concurrent]")},
		{api("ban: 1h", "dry_run: on"), withAPI("[2/s] ban 1h0m0s dry")},
		{api("ban: off", "dry_run: no", "keys: {}", "plans: {}"), asInCode},
		{api("limits: &l [5/s]", "plans:", "  pro: *l"), withAPI("[5/s] map[pro:[5/s]]")},
		{"rules: {}", asInCode},
		{"rules:\n  ip: &d\n    limits: 5/s\n    ban: 1s\n  api:\n    ban: 2s\n    <<: *d\n", "ip [5/s] ban 1s; api [5/s] ban 2s; all [3/s]"},
		{"rules:\n  api: {}\n", asInCode},
	} {
		s.must(s.load(c.text))
		s.expect(c.want, 0)
	}
}

func TestKeysAreReadAsTyped(t *testing.T) {
	for typed, key := range map[string]string{
		"007": "007", "1e3": "1e3", "0x1F": "0x1F", "1_000": "1_000", "1.10": "1.10", "+1": "+1", "-1": "-1", ".inf": ".inf",
		"123456789012345678901234567890": "123456789012345678901234567890", "12:30": "12:30", "2027-01-02": "2027-01-02",
		"null": "null", "~": "~", "True": "True", "no": "no", "GET /users/:id": "GET /users/:id", "a@example.com": "a@example.com",
		"1:alice|x": "1:alice|x", "a#b": "a#b", "a\tb": "a\tb", "zoë": "zoë", "(empty)": "", "2001:db8::1": "2001:db8::1",
		`"<<"`: "<<", `'it''s'`: "it's", `"a: \u00e9\"b"`: `a: é"b`, "spaced  ": "spaced", "7  ": "7",
		`"a\/\\/"`: `a/\/`, `a\/`: `a\/`, `'a\/?'`: `a\/?`,
	} {
		s := newService(t)
		if err := s.load(api("keys:", "  first: 1/h", "  "+typed+": 77/h", "  last: 1/h")); err != nil {
			t.Errorf("key %s: %v", typed, err)
		} else if d, err := s.api.Allow(t.Context(), key); err != nil || d.Limit != 77 {
			t.Errorf("key %s gives %q the limit %d (%v), want 77", typed, key, d.Limit, err)
		}
	}
}

func TestKeysBetweenBrackets(t *testing.T) {
	long := strings.Repeat("k", 2000)
	for typed, key := range map[string]string{
		"2001:db8::1": "2001:db8::1", "::1": "::1", "2001:db8::": "2001:db8::", "GET /users/:id": "GET /users/:id", ":id": ":id",
		"/find?q=1": "/find?q=1", "why?": "why?", "a<<": "a<<", "007": "007", "12:30": "12:30", "? " + long: long,
	} {
		for _, keys := range []string{"{%s: [77/h]}", "{a: 1/h, %s: 77/h}", "{\n      %s: 77/h\n    }"} {
			s := newService(t)
			if err := s.load(api("keys: " + fmt.Sprintf(keys, typed))); err != nil {
				t.Errorf("key %.20s: %v", typed, err)
			} else if d, err := s.api.Allow(t.Context(), key); err != nil || d.Limit != 77 {
				t.Errorf("key %.20s has the limit %d (%v), want 77", typed, d.Limit, err)
			}
		}
	}
}

func TestWhatOnlyJSONAllows(t *testing.T) {
	s := newService(t)
	long := strings.Repeat("k", 2000)
	s.must(s.load(`{"rules": {"api": {"keys": {"` + long + `\ud83d\ude00\/\\/": "77\/h"}}}}`))
	if d, err := s.api.Allow(t.Context(), long+`😀/\/`); err != nil || d.Limit != 77 {
		t.Errorf("the key has the limit %d (%v), want 77", d.Limit, err)
	}
}

func TestAddressesInAnySpelling(t *testing.T) {
	for typed, key := range map[string]string{
		"::ffff:203.0.113.7": "203.0.113.7", "2001:DB8::1": "2001:db8::/56", "2001:db8::": "2001:db8::/56", `"[2001:db8::1]"`: "2001:db8::/56",
	} {
		s := newService(t)
		s.must(s.load("rules:\n  ip:\n    keys:\n      " + typed + ": [77/h]\n"))
		if d, err := s.ip.Allow(t.Context(), key); err != nil || d.Limit != 77 {
			t.Errorf("key %s gives %q the limit %d (%v), want 77", typed, key, d.Limit, err)
		}
	}
}

func TestCheckAppliesNothing(t *testing.T) {
	s := newService(t)
	s.write(api("limits: 5/s"))
	s.must(limitfile.Check(s.lim, s.path))
	s.expect(asInCode, 0)
}
