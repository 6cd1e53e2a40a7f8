package redisstore_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

func TestTheBoardIsBoundedAndExpires(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	s := redisstore.New(client, "shop")
	text := strings.Repeat("a \x00 note ", 200) // so that they take several pages
	post := func(author string, life time.Duration) int {
		n, err := s.Post(t.Context(), author, []byte(text+author), life)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	post("brief", time.Millisecond)
	time.Sleep(5 * time.Millisecond)
	if first, again := post("0", time.Hour), post("0", time.Hour); first != 1 || again != 1 {
		t.Error("want one note for each author, and none that has expired")
	}
	for i := range 600 {
		post(fmt.Sprint(i), time.Hour+time.Duration(i)*time.Second)
	}
	notes := map[string]bool{}
	err := s.Notes(t.Context(), func(n store.Note) bool {
		notes[n.Author] = string(n.Data) == text+n.Author && n.Age < time.Minute
		return true
	})
	if err != nil || len(notes) != 512 || !notes["88"] || !notes["599"] {
		t.Errorf("got %d notes and error %v, want the latest 512", len(notes), err)
	}
	for _, key := range client.Keys(t.Context(), "*").Val() {
		if client.TTL(t.Context(), key).Val() <= 0 {
			t.Errorf("%s never expires", key)
		}
	}
}

// None of these stores has joined, so each learns of the others only by its updates.
func TestUpdatesLoseNothing(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	var writers sync.WaitGroup
	for _, letter := range []string{"a", "b", "c"} {
		s := redisstore.New(client, "shop")
		writers.Go(func() {
			for range 20 {
				err := s.Update(t.Context(), "id", func(r store.Record) (store.Record, error) {
					return store.Record{ID: "id", Data: r.Data + letter}, nil
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	var seen string
	declined := errors.New("declined")
	err := redisstore.New(client, "shop").Update(t.Context(), "id", func(r store.Record) (store.Record, error) {
		seen = r.Data
		return r, declined
	})
	if !errors.Is(err, declined) || len(seen) != 60 || strings.Count(seen, "b") != 20 {
		t.Errorf("got %q and error %v, want 20 of each letter", seen, err)
	}
}
