package keytext

import (
	"strconv"
	"strings"
)

var (
	partEscaper   = strings.NewReplacer(`\`, `\\`, `|`, `\|`)
	partUnescaper = strings.NewReplacer(`\\`, `\`, `\|`, `|`)
)

// EscapePart returns part as it stands between the bars of a keyfunc.Join key.
func EscapePart(part string) string {
	if strings.IndexByte(part, '|') < 0 && strings.IndexByte(part, '\\') < 0 {
		return part
	}
	return partEscaper.Replace(part)
}

// CutPart takes the first part off a keyfunc.Join key, and undoes EscapePart.
func CutPart(key string) (part, rest string, more bool) {
	part = key
	for i := 0; i < len(key) && !more; i++ {
		switch key[i] {
		case '\\':
			i++
		case '|':
			part, rest, more = key[:i], key[i+1:], true
		}
	}
	if strings.IndexByte(part, '\\') >= 0 {
		part = partUnescaper.Replace(part)
	}
	return part, rest, more
}

// AtPosition returns the keyfunc.First key for a key of the function at index i.
func AtPosition(i int, key string) string { return strconv.Itoa(i+1) + ":" + key }

// CutPosition undoes AtPosition.
func CutPosition(key string) (i int, rest string, ok bool) {
	digits, rest, _ := strings.Cut(key, ":")
	if rest == "" || digits == "" || digits[0] == '0' || strings.Trim(digits, "0123456789") != "" {
		return 0, "", false
	}
	position, err := strconv.Atoi(digits)
	return position - 1, rest, err == nil
}
