package limitfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/weir/weir/core"
	"github.com/weir/weir/ops/limitfile"
)

var mistakes = []struct {
	text string
	line int
	want string
}{
	{"", 1, `empty; write each rule's name under "rules:", or "rules: {}"`},
	{"# nothing\n\n", 1, "empty"},
	{"{}", 1, "empty"},
	{"rules:\n", 1, "rules: {}"},
	{"rules: [api]", 1, "rules: {}"},
	{"<html>" + secret + "</html>", 1, "not a limit file"},
	{"rule:\n  api: {}", 1, `did you mean "rules"?`},
	{"api:\n  limits: 1/s", 1, `unknown field "api"`},
	{"rules: {}\n---\nrules: {}", 2, "second YAML document"},
	{"rules: {}\n...\nrules: {}", 3, "second YAML document"},
	{"rules:\n  api:\n", 2, "has no fields"},
	{"rules:\n  api: 5/s\n", 2, "has no fields"},
	{"rules:\n  ip: {limits: 9/s}\n  serach: {}", 3, `rule "serach": `},
	{"rules:\n  " + secret + ":\n    limits: 1/s", 2, "the rules are all, api, ip"},
	{"rules:\n  api: {}\n\n  api: {}", 4, "also on line 2"},
	{"rules:\n\tapi: {}", 2, "tab"},
	{"rules:\n  \tapi: {}", 2, "tab"},
	{"rules:\n\u00a0\u00a0api: {}", 2, "special space"},
	{api("ban: 1s") + "\tdry_run: true", 4, "tab"},
	{api("ban:\u00a01s"), 3, "special space"},
	{"```yaml\nrules: {}\n```", 1, "Markdown fence"},
	{"// limits\n{\"rules\": {}}", 1, "begins with #"},
	{"rules:\n  api: {}\n# caf\xe9", 3, "UTF-8"},
	{"rules:\n  api: {}\n\x00\x00", 3, "UTF-8"},
	{"# a\r\n# b\r\n\r\nrules:\r\n  api: # c\r\n    ban: x\r\n", 6, "not a unit"},
	{`{"rules": {"api": {"limits": ["1/s"]}}`, 1, "not closed"},
	{"rules:\n  all:\n    keys:\n      " + secret + ": 1/s", 4, "one counter for everybody"},
	{"rules:\n  all:\n    limits: 1/s\n    ban: 1h", 4, "lock everybody out"},
	{"rules:\n  ip:\n    keys:\n      2001:db8::1: 1/s\n      2001:db8::2: 1/s", 5, "also names the client"},
	{api("limts: [1/s]"), 3, `unknown field "limts"; did you mean "limits"?`},
	{api("colour: red"), 3, `unknown field "colour"; check its indentation, or use one of: limits, plans, keys, ban, dry_run`},
	{api("ban: 1s", "Ban: 2s"), 4, "twice"},
	{api("limits:"), 3, "no limits are given"},
	{api("limits: null", "ban: 1s"), 3, "no limits are given"},
	{api("limits: []"), 3, "no limits"},
	{api("limits:", "- 1/s", "-", "- 2/h"), 5, "not a limit"},
	{api("limits: [1/s,, 2/h]"), 3, "not a limit"},
	{api("limits: [1,000/min]"), 3, "without commas"},
	{api("limits: 1,000/min"), 3, "digits alone"},
	{api("limits: 1/s, 5/min"), 3, "more than one limit"},
	{api("limits: [100]"), 3, `write it like "100/min"`},
	{api("limits:", "  - 1/s", "  - 5/M"), 5, "minutes or months"},
	{api("limits: [1/s, 2/s]"), 3, "share a counter"},
	{api("limits: [1/s"), 3, "not closed"},
	{api("limits: [1/s] x"), 3, "does not fit"},
	{api("limits: {n: 1}"), 3, "fields in place of limits"},
	{api("limits: *gold"), 3, "no anchor"},
	{api("limits: &a [*a]"), 3, "no anchor"},
	{api("limits: !!str 1/s"), 3, "tags"},
	{api("<<: 5"), 3, "only a mapping"},
	{api("ban: 600"), 3, "not a span"},
	{api("ban:"), 3, "not a span"},
	{api("dry_run: maybe"), 3, "true or false"},
	{api("plans:", "  free: 1/s", "  pro: [unlimited, 1/s]"), 5, `plan "pro"`},
	{api("keys:"), 3, "{} for none"},
	{api("keys: [" + secret + "]"), 3, "no names with limits"},
	{api("keys:", "  "+secret+":"), 4, "no limits are given"},
	{api("keys:", "  "+secret+": [fast]"), 4, `key "sk_liv…`},
	{api("keys:", "  "+secret+": []"), 4, `key "sk_liv…`},
	{api("keys:", "  "+secret+": 1/s", "  "+secret+": 2/s"), 5, "also on line 4"},
	{api("keys:", "  a: [1/s]", secret+": [1/s]"), 5, "unknown field"},
	{api("keys:", "  a: [1/s]", " "+secret+": [1/s]"), 5, "does not fit"},
	{api("keys:", "  a: [1/s]", "   "+secret+": [1/s]"), 5, "does not fit"},
	{api("keys:", "  a: 1/s", "   "+secret+": 1/s"), 4, "new line"},
	{api("keys:", "  a: 1/s", "   "+secret), 4, "not a limit"},
	{api("keys:", "  a: [1/s]", "  "+secret+" [1/s]"), 5, "does not fit"},
	{api("keys:", "  a: [1/s", "  "+secret+": [1/s]"), 4, "not closed"},
	{api("keys:", "  1/s: "+secret), 4, "not a limit"},
	{api("keys:", `  "`+secret+": [1/s]"), 4, "open quote"},
	{api("keys:", "  @"+secret+": [1/s]"), 4, "quotes"},
	{api("keys:", "  *"+secret+": [1/s]"), 4, "quotes"},
	{api("keys:", "  &"+secret+": [1/s]"), 4, "quotes"},
	{api("keys:", "  !"+secret+": [1/s]"), 4, "quotes"},
	{api("keys:", "  %"+secret+": [1/s]"), 4, "quotes"},
	{api("keys:", `  "\q`+secret+`": [1/s]`), 4, "backslash"},
	{api("keys:", "  "+strings.Repeat(secret, 60)+": [1/s]", "  b: 1/s"), 4, `put "? " before`},
	{api("keys:", "  a: 1/s", "   short"), 4, "not a limit"},
	{api("keys: {" + secret + ":7/s}"), 3, "a space after"},
	{api("limits: 1/s: 2/s"), 3, "second colon"},
	{api("limits: - 1/s"), 3, "a dash"},
	{api("ban: 1s # \u2028    dry_run: true"), 3, "not text"},
	{"...\n", 1, "missing"},
	{"\"rules: {}\n\n", 1, "open quote"},
	{"{\"rules\": {}}\n\n{}", 3, "does not fit"},
	{"{\"rules\": {\n\"api\": {}\n\"ip\": {}\n}}", 2, "opened on line 1"},
	{api("keys:", "  [::1]: [1/s]"), 4, "quotes"},
	{api("keys: {a: 1/s}") + "  " + secret + ": [1/s]", 4, "has no fields"},
	{api("keys: {a: 1/s}") + secret + ": [1/s]", 4, "unknown field"},
}

func TestMistakes(t *testing.T) {
	s := newService(t)
	s.must(s.load(api("limits: 7/s")))
	for _, c := range mistakes {
		err := s.load(c.text)
		e, ok := errors.AsType[*limitfile.Error](err)
		if !ok || !strings.Contains(err.Error(), fmt.Sprintf("%s:%d: ", s.path, c.line)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q\ngot  %v\nwant line %d and %q", c.text, err, c.line, c.want)
		} else if strings.Contains(fmt.Sprintf("%v %#v", err, e.Err), secret[:12]) {
			t.Errorf("%q\nshows the key: %v", c.text, err)
		}
		if checked := limitfile.Check(s.lim, s.path); fmt.Sprint(checked) != fmt.Sprint(err) {
			t.Errorf("%q\nCheck gives %v\nLoad gives  %v", c.text, checked, err)
		}
		s.expect(withAPI("[7/s]"), 0)
	}
}

// The YAML library itself names the line on which the mapping began, or none.
func TestTheLineOfAMistakeAmongManyKeys(t *testing.T) {
	s := newService(t)
	for _, gap := range []string{"", "\n      # a note\n\n"} {
		before := api("keys:") + numbered("      a%d: [1/s]\n"+gap, 2000)
		for _, wrong := range []string{
			"     k: [1/s]", "       k: [1/s]", "      k [1/s]", "      k: [1/s", "      k: [1/s]]", "      k: *gold",
			`      "k: [1/s]`, "\tk: [1/s]", "      - k", "      k: [1/s,,]", "      k: @", "      k:1/s", "      k: [1/s] x",
		} {
			err := s.load(before + wrong + "\n" + gap + numbered("      b%d: [1/s]\n"+gap, 2000))
			if want := fmt.Sprintf(":%d: ", 1+strings.Count(before, "\n")); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %v, want line%s", wrong, err, want)
			}
		}
	}
}

func TestCauses(t *testing.T) {
	s := newService(t)
	if err := limitfile.Load(s.lim, s.path); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), s.path) {
		t.Errorf("a missing file gives %v", err)
	}
	if err := limitfile.Load(s.lim, t.TempDir()); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a directory gives %v", err)
	}
	if err := s.load("rules: {nope: {}}"); !errors.Is(err, core.ErrUnknownRule) || !strings.Contains(err.Error(), "all, api, ip") {
		t.Errorf("an unknown rule gives %v", err)
	}
}
