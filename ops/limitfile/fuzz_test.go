package limitfile_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/ops/limitfile"
)

// FuzzLoad checks that a file is applied whole or refused with a line that it has.
func FuzzLoad(f *testing.F) {
	for _, c := range mistakes {
		f.Add(c.text)
	}
	f.Add("rules:\n  ip: &d {limits: [1/s, '2/h']}\n  api:\n    <<: [*d]\n    keys:\n      a:\n      - >-\n        1/s\n...\n")
	s := newService(f)
	f.Fuzz(func(t *testing.T, text string) {
		s.t = t
		before := s.inForce()
		err := s.load(text)
		if err == nil || len(text) > maxSize {
			return
		}
		e, ok := errors.AsType[*limitfile.Error](err)
		if !ok || e.Line < 1 || e.Line > 1+strings.Count(text, "\n")+strings.Count(text, "\r") {
			t.Errorf("error without a line of the file: %v", err)
		}
		s.expect(before, 0)
	})
}

// encodings returns a file that gives the keys their limits, in each layout that encoders pick.
func encodings(t testing.TB, keys map[string][]string) []string {
	t.Helper()
	file := map[string]any{"rules": map[string]any{"api": map[string]any{"keys": keys}}}
	var flow yaml.Node
	flowErr := flow.Encode(file)
	flow.Style = yaml.FlowStyle
	block, blockErr := yaml.Marshal(file)
	bracketed, bracketedErr := yaml.Marshal(&flow)
	indented, indentedErr := json.MarshalIndent(file, "", "\t")
	if err := errors.Join(flowErr, blockErr, bracketedErr, indentedErr); err != nil {
		t.Fatal(err)
	}
	return []string{string(block), string(bracketed), string(indented)}
}

func (s *service) expectKeys(keys map[string][]string) {
	s.t.Helper()
	for _, text := range encodings(s.t, keys) {
		if err := s.load(text); err != nil {
			s.t.Fatalf("%v in\n%s", err, text)
		}
		for key, limits := range keys {
			if d, err := s.api.Allow(s.t.Context(), key); err != nil || fmt.Sprint(d.Limit, "/h") != limits[0] {
				s.t.Fatalf("key %q has the limit %d (%v) from\n%s", key, d.Limit, err, text)
			}
		}
	}
}

// FuzzKey checks that preparing a file for the YAML library changes no key.
func FuzzKey(f *testing.F) {
	for _, key := range []string{"::1", "?a", "a?", "a, :b", `\/`, "- \t", "😀"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		if len(key) < 100 && !strings.ContainsFunc(key, func(r rune) bool { return r == utf8.RuneError || r != '\t' && !unicode.IsPrint(r) }) {
			newService(t).expectKeys(map[string][]string{key + "z": {"77/h"}})
		}
	})
}

// Whatever layout an encoder picks, each key gets the limit that it was given.
func TestEncodedFiles(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	letters := []rune(`ab01:#-/ .é'"[{,&*|e?\`)
	for range 200 {
		keys := map[string][]string{}
		for range 1 + rng.IntN(4) {
			key := ""
			for range rng.IntN(6) {
				key += string(letters[rng.IntN(len(letters))])
			}
			keys[key+"z"] = []string{fmt.Sprint(1+rng.IntN(50), "/h"), "100 per day"}
		}
		newService(t).expectKeys(keys)
	}
}
