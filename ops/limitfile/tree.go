package limitfile

import (
	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/keytext"
)

// maxDepth leaves room above the deepest valid file: rules, a rule, its keys, a list, merges.
const maxDepth = 16

type shape int

const (
	null shape = iota
	scalar
	list
	mapping
)

// A word is a scalar as it was typed, so that 007 is not 7.
type word struct {
	text   string
	line   int
	source string // the line that it begins on
}

// A node is a YAML value with its merges made. An alias is the same node as its anchor.
type node struct {
	shape   shape
	word    word // the scalar, or where the value begins
	items   []*node
	entries []entry
	size    int // about the bytes that it takes with its aliases written out
}

type entry struct {
	name  word
	value *node
}

// A builder makes nodes from the library's, within the limits of a file.
type builder struct {
	file     *prepared
	anchored map[*yaml.Node]*node
	size     int // of the file and of every alias so far
}

// parse returns the file's one document, and whether the marker "..." ends it.
func parse(data []byte) (root *node, ended bool, fault *Error) {
	file, fault := prepare(data)
	if fault != nil {
		return nil, false, fault
	}
	doc, read, err := readYAML(file.text)
	if err != nil {
		return nil, false, file.explain(err, read)
	}
	if len(doc.Content) == 0 {
		return &node{}, file.ended, nil
	}
	b := builder{file, map[*yaml.Node]*node{}, len(data)}
	root, fault = b.build(doc.Content[0], 1)
	return root, file.ended, fault
}

func (b *builder) build(y *yaml.Node, depth int) (*node, *Error) {
	n := &node{word: word{reveal(y.Value), y.Line, b.file.lineAt(y.Line).text}, size: len(y.Value) + 1}
	if y.Style&yaml.DoubleQuotedStyle != 0 {
		n.word.text = revealQuoted(y.Value)
	} else if y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		n.word.source = b.file.lineAt(y.Line + 1).text
	}
	switch {
	case depth > maxDepth:
		return nil, tooDeep(y.Line)
	case y.Style&yaml.TaggedStyle != 0:
		return nil, errorAt(y.Line, "YAML's tags (!) are not supported; remove the sign, or put the text in quotes")
	case y.Kind == yaml.AliasNode:
		return b.alias(y)
	case y.Kind == yaml.SequenceNode:
		n.shape = list
	case y.Kind == yaml.MappingNode:
		n.shape = mapping
	case y.Tag != "!!null":
		n.shape = scalar
	}
	for i, child := range y.Content {
		if y.Style&yaml.FlowStyle == 0 && (n.shape == list || i%2 == 0) && b.file.lineAt(child.Line).tabbed {
			return nil, tabbed(child.Line)
		}
		item, err := b.build(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.items, n.size = append(n.items, item), n.size+item.size
	}
	if n.shape == mapping {
		if err := n.pair(y.Content); err != nil {
			return nil, err
		}
	}
	if y.Anchor != "" {
		b.anchored[y] = n // only now, so that no node can hold itself
	}
	return n, nil
}

func (b *builder) alias(y *yaml.Node) (*node, *Error) {
	n := b.anchored[y.Alias]
	if n == nil {
		return nil, noAnchor(y.Line)
	}
	if b.size += n.size; b.size > maxSize {
		return nil, errorAt(y.Line, "with its aliases written out, %w", errTooLarge)
	}
	return n, nil
}

// pair turns a mapping's items into entries. It refuses a repeated name, and
// replaces a "<<" entry with those entries of its mappings that n does not have.
func (n *node) pair(content []*yaml.Node) *Error {
	var sources []*node
	lines := make(map[string]int, len(content)/2)
	for i := 0; i < len(content); i += 2 {
		y, e := content[i], entry{n.items[i].word, n.items[i+1]}
		first, repeated := lines[e.name.text]
		lines[e.name.text] = y.Line
		switch {
		case y.Kind != yaml.ScalarNode:
			return errorAt(y.Line, "a name must be text; put quotes around one that has brackets or begins with a sign")
		case y.Anchor != "":
			return errorAt(y.Line, "an anchor cannot stand before a name; put it after the colon, or put quotes around a name that begins with &")
		case repeated:
			return errorAt(y.Line, "%q is also on line %d; keep one", keytext.Shorten(e.name.text), first)
		case y.Tag != "!!merge":
			n.entries = append(n.entries, e)
		case e.value.shape == list:
			sources = e.value.items
		default:
			sources = []*node{e.value}
		}
	}
	n.items = nil
	for _, source := range sources {
		if source.shape != mapping {
			return errorAt(lines["<<"], `only a mapping can be merged; write "<<: *name" with the name of its anchor`)
		}
		for _, e := range source.entries {
			if _, has := lines[e.name.text]; !has {
				n.entries, lines[e.name.text] = append(n.entries, e), e.name.line
			}
		}
	}
	return nil
}
