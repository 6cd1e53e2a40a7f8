package redisstore

import (
	"embed"
	"io/fs"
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
