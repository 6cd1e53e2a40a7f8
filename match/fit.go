package match

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// A fit tells the paths that a pattern stands for, without the help of a router.
type fit struct {
	start string // what they all begin with, which spares most paths the expression
	paths *regexp.Regexp
	names []string // of the parameters, each of which is a group in paths

	constraints map[string]*regexp.Regexp // each by itself
}

// newFit takes a trimmed pattern. A path may go on below it if subtree is set.
func newFit(pattern string, subtree bool) (*fit, error) {
	f := &fit{start: literalStart(pattern), constraints: map[string]*regexp.Regexp{}}
	var expr strings.Builder
	var text []byte // a character may be several symbols
	for rest := pattern; rest != ""; {
		before := pattern[:len(pattern)-len(rest)]
		var s symbol
		s, rest = cutSymbol(rest)
		value := `[^/]*` // Chi and Gin take an empty parameter, but not at the end
		if rest == "" {
			value = `[^/]+`
		}
		switch {
		case s.kind == literal:
			text = append(text, s.char)
			continue
		case s.kind == colon && !strings.HasSuffix(before, "/"):
			if strings.HasSuffix(before, "}") { // no router has one parameter follow another
				text = append(append(text, ':'), s.name...)
				continue
			}
			// Either reading, but /things:batch does not stand for /things:delete.
			value = regexp.QuoteMeta(":"+s.name) + `|[^/:][^/]*`
		case s.kind == wildcard:
			value = `.*`
		case s.constraint != "":
			var err error
			if value, err = embeddable(s.constraint); err == nil {
				f.constraints[s.constraint], err = regexp.Compile(`^(?:` + value + `)$`)
			}
			if err != nil {
				return nil, fmt.Errorf("has a constraint that does not compile: %w", err)
			}
		}
		fmt.Fprintf(&expr, "%s(%s)", regexp.QuoteMeta(string(text)), value)
		f.names, text = append(f.names, s.name), text[:0]
	}
	below := `/?`
	if subtree {
		below = `(?:/.*)?`
	}
	var err error
	if f.paths, err = regexp.Compile(`(?s)^` + expr.String() + regexp.QuoteMeta(string(text)) + below + `$`); err != nil {
		return nil, errors.New("is not UTF-8 text")
	}
	return f, nil
}

// embeddable returns a constraint without its anchors and groups, so that it can
// stand within a longer expression.
func embeddable(constraint string) (string, error) {
	tree, err := syntax.Parse(constraint, syntax.Perl)
	if err != nil {
		return "", err
	}
	var strip func(*syntax.Regexp)
	strip = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpBeginText, syntax.OpEndText:
			re.Op = syntax.OpEmptyMatch
		case syntax.OpCapture:
			re.Op = syntax.OpConcat
		default:
		}
		for _, sub := range re.Sub {
			strip(sub)
		}
	}
	if strip(tree); strings.Contains(constraint, "|") {
		// Chi anchors a|b as ^a|b$, which takes "ax" and "xb" too.
		return `[^/]*(?:` + tree.String() + `)[^/]*`, nil
	}
	return tree.String(), nil
}

func (f *fit) begins(path string) bool { return strings.HasPrefix(path, f.start) }

func (f *fit) holds(path string) bool { return f.begins(path) && f.paths.MatchString(path) }

// Param implements request.Pattern.
func (f *fit) Param(path, name string) string {
	for i, own := range f.names {
		if own == name || own == "" && name == "*" {
			if values := f.paths.FindStringSubmatch(path); values != nil {
				return strings.ReplaceAll(values[i+1], "%2F", "/")
			}
		}
	}
	return ""
}
