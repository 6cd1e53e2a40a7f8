package redisstore

import (
	"cmp"
	"regexp"
	"strings"
)

// join returns the script that some files make.
func join(files ...string) string { return foldConstants(sectionsOf(files).paste("")) }

// sections holds Lua by the name of its section, which lua/prelude.lua explains.
// What comes before a file's first section has the empty name.
type sections map[string][]string

func sectionsOf(files []string) sections {
	all := sections{}
	for _, file := range files {
		name := ""
		for line := range strings.Lines(lua(file)) {
			if next, ok := strings.CutPrefix(line, "--# "); ok {
				name = strings.TrimSpace(next)
			} else {
				all[name] = append(all[name], line)
			}
		}
	}
	return all
}

// paste returns a section with those that it names in their places.
func (all sections) paste(name string) string {
	var text strings.Builder
	for _, line := range all[name] {
		if inner, ok := strings.CutPrefix(strings.TrimSpace(line), "--> "); ok {
			line = all.paste(inner)
		}
		text.WriteString(line)
	}
	return text.String()
}

var (
	constantsLine = regexp.MustCompile(`(?m)^local ([A-Z_, ]+) = (.+?)(?: --.*)?\r?$`)
	capitals      = regexp.MustCompile(`\b[A-Z_]+\b`)
)

// foldConstants replaces each local whose name is in capitals by its value. Lua
// 5.1 has no constants, and would allocate for each on every run.
func foldConstants(script string) string {
	values := map[string]string{}
	for _, m := range constantsLine.FindAllStringSubmatch(script, -1) {
		for i, name := range strings.Split(m[1], ", ") {
			values[name] = strings.Split(m[2], ", ")[i]
		}
	}
	return capitals.ReplaceAllStringFunc(constantsLine.ReplaceAllString(script, ""), func(name string) string {
		return cmp.Or(values[name], name)
	})
}
