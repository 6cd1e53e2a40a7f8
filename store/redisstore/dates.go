package redisstore

import (
	"errors"
	"math"
	"time"

	"github.com/weir/weir/internal/calendar"
	"github.com/weir/weir/store"
)

// A quota's charge brings the dates of three periods, around the time that Redis is
// thought to have, and the script picks by its own clock. If that is outside them, the
// script runs nothing and tells the time, and the calls are made again.

var errDates = errors.New("redisstore: Redis's clock is more than a day from where it was thought to be")

// maxDatings bounds how often one call is made with other dates.
const maxDatings = 5

func isQuota(l store.Limit) bool { return l.Algorithm() == store.AlgCalendar }

// appendDates appends the boundaries of a quota's periods.
func (s *Store) appendDates(b []byte, ch *store.Charge) []byte {
	now := time.Now().UnixMicro() + s.skew.Load()
	return appendDoubles(b, calendar.Around(ch.Limit.Window(), ch.Anchor, now)[:]...)
}

// learnTime follows a call that failed with errDates.
func (s *Store) learnTime(c *call) { s.skew.Store(c.now - time.Now().UnixMicro()) }

// appendAllDates appends the span of time that all of a batch's dates cover, and then
// the ends of each one's periods.
func appendAllDates(b []byte, all []string) []byte {
	if len(all) == 0 {
		return b
	}
	var from, to int64 = 0, math.MaxInt64
	for _, dates := range all {
		from, to = max(from, numberAt(dates, 0)), min(to, numberAt(dates, 3))
	}
	b = appendDoubles(b, from, to)
	for _, dates := range all {
		b = append(b, dates[numberSize:]...)
	}
	return b
}
