package limitfile

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A line is a line of the file that is neither blank nor a comment.
type line struct {
	number int
	text   string // as the YAML library gets it, without its indent
	end    int    // in the prepared text
	tabbed bool   // it was indented with a tab
}

// A prepared file is one that the YAML library reads as YAML 1.2 and JSON say.
type prepared struct {
	text  string // with every line at its own number
	lines []line
	ended bool // by the marker "..."
}

var specialSpace = regexp.MustCompile(`^(?:-|[^"'#:]*:)?[^\PZ ]`)

// prepare also refuses what the library would misread, or report without a line.
func prepare(data []byte) (*prepared, *Error) {
	text, _, err := transform.String(utf.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, errorAt(1, "%w; save the file as UTF-8", err)
	}
	text = fromJSON(text)
	var p prepared
	var b strings.Builder
	for i, typed := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		number := i + 1
		typed = strings.TrimRight(typed, " \t")
		content := strings.TrimLeft(typed, " \t")
		switch {
		case strings.ContainsFunc(typed, notText):
			return nil, errorAt(number, "this line has a control character or a byte that is not text; save the file as UTF-8")
		case content == "" || content[0] == '#' || len(p.lines) == 0 && strings.HasPrefix(typed, "%YAML"):
			b.WriteByte('\n')
			continue
		case specialSpace.MatchString(content):
			return nil, errorAt(number, "this line has a special space before or after its name, as text copied from a page often does; use ordinary spaces")
		case strings.HasPrefix(content, "```"):
			return nil, errorAt(number, "this line is a Markdown fence; remove it")
		case strings.HasPrefix(content, "//"):
			return nil, errorAt(number, "a comment begins with #, not //")
		case p.ended || isMarker(typed, "---") && len(p.lines) > 0 && p.lines[len(p.lines)-1].text[0] != '%':
			return nil, errorAt(number, "a second YAML document begins here; put all the rules in one")
		}
		indent := typed[:len(typed)-len(content)]
		p.ended, content = isMarker(typed, "..."), disguise(content)
		b.WriteString(strings.Repeat(" ", len(indent)) + content + "\n")
		p.lines = append(p.lines, line{number, content, b.Len(), strings.Contains(indent, "\t")})
	}
	p.text = b.String()
	return &p, nil
}

func isMarker(line, marker string) bool {
	rest, ok := strings.CutPrefix(line, marker)
	return ok && (rest == "" || rest[0] == ' ' || rest[0] == '\t')
}

func notText(r rune) bool {
	return r >= '\u007f' && strings.ContainsRune("\u2028\u2029\uFEFF\uFFFE\uFFFF"+hiddenColon+hiddenQuestion+hiddenSlash, r) ||
		r == utf8.RuneError || unicode.IsControl(r) && r != '\t'
}
