package redisstore

import (
	"cmp"
	"embed"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

//go:embed lua/*.lua
var luaFiles embed.FS

func lua(name string) string {
	text, err := fs.ReadFile(luaFiles, "lua/"+name+".lua")
	if err != nil {
		panic(err) // the files are embedded
	}
	return string(text)
}

// features is a set of what a batch needs of the script. Redis makes every
// function of a script anew on each run, so a batch gets only those.
type features uint16

// The features beside the algorithms, which have the bits in between.
const (
	amending features = 1 // Settle, and renewing leases
	banning  features = 2 << store.AlgUnlimited

	allFeatures = 2*banning - 1
)

func featureOf(a store.Algorithm) features { return 1 << a }

var sliding = featureOf(store.AlgSlidingWindow) | featureOf(store.AlgSlidingLog)

var parts = []struct {
	file   string
	usedBy features
}{
	{"prelude", allFeatures},
	{"record", allFeatures},
	{"sets", featureOf(store.AlgSlidingLog) | featureOf(store.AlgConcurrent)},
	{"marks", sliding},
	{"log", featureOf(store.AlgSlidingLog)},
	{"sliding", sliding},
	{"fixed", featureOf(store.AlgFixedWindow)},
	{"bucket", featureOf(store.AlgTokenBucket) | featureOf(store.AlgLeakyBucket)},
	{"leaky", featureOf(store.AlgLeakyBucket)},
	{"concurrent", featureOf(store.AlgConcurrent)},
	{"visit", allFeatures},
	{"ban", banning},
	{"settle", amending},
	{"batch", allFeatures},
}

// A source is the script for one set of features.
type source struct {
	once sync.Once
	text string
	sha  any // as go-redis takes it
}

var sources [allFeatures + 1]source

func sourceFor(needs features) *source {
	s := &sources[needs]
	s.once.Do(func() {
		s.text = join(filesFor(needs)...)
		s.sha = redis.NewScript(s.text).Hash()
	})
	return s
}

func filesFor(needs features) (files []string) {
	for _, part := range parts {
		if part.usedBy&needs != 0 {
			files = append(files, part.file)
		}
	}
	return files
}

var resetScript = sync.OnceValue(func() *redis.Script { return redis.NewScript(join("prelude", "record", "reset")) })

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
