package limitfile

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// The YAML library reads version 1.1. Between brackets it takes any "?", and a
// ":" that begins a name, for syntax, and it lacks the escape "\/". These pass
// through it as code points that Unicode keeps for a program's own use.
const hiddenColon, hiddenQuestion, hiddenSlash = "\uFDD0", "\uFDD1", "\uFDD2"

var (
	leadingColon = regexp.MustCompile(`((?:^|[{\[,])\s*):([:\w])`)
	question     = regexp.MustCompile(`[^\s{,]\?+|\?+\S`)
	hideSlash    = strings.NewReplacer(`\\`, `\\`, `\/`, hiddenSlash).Replace

	reveal       = strings.NewReplacer(hiddenColon, ":", hiddenQuestion, "?", hiddenSlash, `\/`).Replace
	revealQuoted = strings.NewReplacer(hiddenColon, ":", hiddenQuestion, "?", hiddenSlash, "/").Replace
)

// disguise takes a line without its indent.
func disguise(content string) string {
	if rest, ok := strings.CutPrefix(content, "-"); ok { // the library wants no tab after a dash
		item := strings.TrimLeft(rest, " \t")
		content = "-" + strings.Repeat(" ", len(rest)-len(item)) + item
	}
	if strings.Contains(content, "?") {
		content = question.ReplaceAllStringFunc(content, func(s string) string { return strings.ReplaceAll(s, "?", hiddenQuestion) })
	}
	return leadingColon.ReplaceAllString(hideSlash(content), "${1}"+hiddenColon+"$2")
}

// maxName is the most characters that YAML allows in a name with no "? " before it.
const maxName = 1024

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"[ \t]*:?`)

// fromJSON rewrites what JSON allows and YAML does not: surrogate pairs, and
// long names. Text that is not JSON stays as it is.
func fromJSON(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonString.ReplaceAllStringFunc(text, func(s string) string {
		if end := strings.LastIndexByte(s, '"') + 1; strings.Contains(s, `\u`) {
			var value string
			_ = json.Unmarshal([]byte(s[:end]), &value) // it is valid
			s = strconv.Quote(value) + s[end:]
		}
		if len(s) > maxName && strings.HasSuffix(s, ":") {
			return "? " + s
		}
		return s
	})
}
