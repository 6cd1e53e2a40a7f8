package limitfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// lookAhead is the most lines that the YAML library reads beyond a mistake.
const lookAhead = 4

// A lineReader hands out a line at a time, which shows how far a parser got.
type lineReader struct {
	text string
	read int
}

func (r *lineReader) Read(p []byte) (int, error) {
	if r.read == len(r.text) {
		return 0, io.EOF
	}
	n := copy(p, r.text[r.read:])
	if i := strings.IndexByte(r.text[r.read:r.read+n], '\n'); i >= 0 {
		n = i + 1
	}
	r.read += n
	return n, nil
}

// readYAML returns the document in text, or an error and how many bytes led to it.
func readYAML(text string) (doc *yaml.Node, read int, err error) {
	r, doc := &lineReader{text: text}, new(yaml.Node)
	decoder := yaml.NewDecoder(r)
	if err = decoder.Decode(doc); err == nil {
		err = decoder.Decode(new(yaml.Node)) // nothing may follow
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return doc, r.read, err
}

// lineAt returns the line with a number.
func (p *prepared) lineAt(number int) line {
	if i, ok := slices.BinarySearchFunc(p.lines, number, func(l line, n int) int { return cmp.Compare(l.number, n) }); ok {
		return p.lines[i]
	}
	return line{number: number}
}

// locate returns the index of the line at which err begins. The library names
// the start of the mapping around a mistake, or no line at all. So this drops
// lines from the end of what it read, for as long as the error stays the same.
func (p *prepared) locate(err error, read int) int {
	i, _ := slices.BinarySearchFunc(p.lines[:len(p.lines)-1], read, func(l line, n int) int { return cmp.Compare(l.end, n) })
	for stop := max(i-lookAhead, 0); i > stop; i-- {
		_, _, shorter := readYAML(p.text[:p.lines[i-1].end])
		if shorter == nil || shorter.Error() != err.Error() {
			break
		}
	}
	return i
}

// explain turns the library's error, which may quote a key, into a cause and a fix.
func (p *prepared) explain(err error, read int) *Error {
	says := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(err.Error(), part) })
	}
	// began returns the line on which the open quote or bracket is. The library
	// counts from 0 or from 1, and leaves out a 0, so it gets one line more.
	began := func(countsFrom int) (number int) {
		_, _, err := readYAML("\n" + p.text)
		_, _ = fmt.Sscanf(fmt.Sprint(err), "yaml: line %d", &number) // 0 if there is none
		return max(number-countsFrom, 1)
	}
	const invalid = "this is not valid YAML; close any open quote, and put quotes around text that begins with a sign such as @"
	if says("unexpected end of stream", "unexpected document indicator") {
		return errorAt(began(1), invalid)
	}
	i := p.locate(err, read)
	at := p.lines[i]
	open := func(bracket, closing string) int {
		return strings.Count(p.text[:at.end], bracket) - strings.Count(p.text[:at.end], closing)
	}
	switch {
	case says("max depth") || says("node content") && open("[", "]")+open("{", "}") > maxDepth:
		return tooDeep(at.number)
	case says("unknown anchor"):
		return noAnchor(at.number)
	case says("expected ',' or"):
		bracket := err.Error()[len(err.Error())-2:][:1]
		return errorAt(at.number, "the bracket opened on line %d is not closed, or an entry in it is malformed; "+
			"put a comma between entries, quotes around text with a colon, and %s at the end", began(0), bracket)
	case says("node content"):
		return errorAt(at.number, "an entry here is missing, or is not a limit or a name; put one comma between entries, and close each bracket")
	case says("escape", "hexdecimal"):
		return errorAt(at.number, `a backslash between double quotes begins an escape, and this one is not valid; write \\, or use single quotes`)
	case says("alphabetic or numeric"):
		return errorAt(at.number, "an anchor needs a name of letters, digits, - and _, like &gold; put quotes around text that begins with & or *")
	case says("cannot start any token", "tag", "directive"):
		return errorAt(at.number, invalid)
	case at.tabbed:
		return tabbed(at.number)
	case strings.Index(at.text, ": ") > maxName:
		return errorAt(at.number, `YAML ends a name after %d characters; put "? " before this one, and its ": " on the next line`, maxName)
	case says("not allowed in this context"):
		if _, _, alone := readYAML(at.text); alone == nil && i > 0 {
			return errorAt(p.lines[i-1].number, `this line runs on into the next; give each "name: value" a new line, indented like the ones beside it`)
		}
		return errorAt(at.number, "this entry has a second colon or a dash in its value; start a new line, and put a space after each name's colon")
	}
	return errorAt(at.number, `this line does not fit here; write each entry as "name: value", `+
		"indented like the ones beside it, with quotes around a name that has brackets or other signs")
}

func tooDeep(line int) *Error {
	return errorAt(line, "this is nested more than %d deep; a limit file has rules, their fields, and lists of limits", maxDepth)
}

func noAnchor(line int) *Error {
	return errorAt(line, "this alias names no anchor above it; define one with &, or put quotes around text that begins with *")
}

func tabbed(line int) *Error {
	return errorAt(line, "this line is indented with a tab, which YAML forbids; use spaces")
}
