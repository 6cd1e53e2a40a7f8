// Package calendar works out when a quota's periods begin. Times are Unix microseconds.
//
// A period begins when the clock of the anchor's Location first reaches the anchor's
// time of day on the right date. So a time that daylight saving repeats begins one
// period, and a time that it skips begins one as the clock jumps past it.
package calendar

import "time"

// A Unit is a kind of period, named by its nominal length.
type Unit = time.Duration

// The units.
const (
	Day   Unit = 24 * time.Hour
	Week       = 7 * Day
	Month      = 30 * Day
)

// Periods are the boundaries of three periods in a row.
type Periods [4]int64

// End returns when the middle period ends.
func (p *Periods) End() int64 { return p[2] }

func (p *Periods) holds(now int64) bool { return p[1] <= now && now < p[2] }

// A schedule is what matters of an anchor.
type schedule struct {
	unit      Unit
	zone      *time.Location
	date      time.Time // the anchor's, at midnight UTC
	timeOfDay time.Duration
}

func scheduleOf(unit Unit, anchor time.Time) schedule {
	s := schedule{unit: unit, zone: anchor.Location()}
	if !anchor.IsZero() { // the zero Time is a Monday and a 1st
		year, month, day := anchor.Date()
		hour, minute, second := anchor.Clock()
		s.date = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		s.timeOfDay = time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(anchor.Nanosecond())
	}
	return s
}

// dateOf returns the date of the nth boundary after one that is near today.
func (s *schedule) dateOf(today time.Time, n int) time.Time {
	year, month, day := today.Date()
	switch s.unit {
	case Day:
		day += n
	case Week:
		day += int(s.date.Weekday()-today.Weekday()) + 7*n
	default:
		month += time.Month(n)
		day = min(s.date.Day(), time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day())
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// reaches returns when the zone's clock first shows a reading, given as UTC, or a later
// one. time.Date does not say what it makes of a reading that is skipped or repeated.
func reaches(reading time.Time, zone *time.Location) time.Time {
	const beyondAnyOffset = 2 * Day
	var earliest time.Time
	for t := reading.Add(-beyondAnyOffset).In(zone); ; earliest = t {
		offset := offsetAt(t)
		_, next := t.ZoneBounds()
		if !next.IsZero() && !next.After(t) { // as on the last day of a leap year, past the zone's table
			next = t.Add(time.Hour)
		}
		at := reading.Add(-time.Duration(offset) * time.Second)
		if at.Before(earliest) {
			return earliest
		}
		if next.IsZero() || at.Before(next) {
			return at
		}
		t = next
	}
}

// around returns the period that holds now, and its neighbours.
func (s *schedule) around(now int64) Periods {
	today := time.UnixMicro(now).In(s.zone)
	boundary := func(n int) int64 { return reaches(s.dateOf(today, n).Add(s.timeOfDay), s.zone).UnixMicro() }
	next := 0
	for boundary(next) > now {
		next--
	}
	for boundary(next) <= now {
		next++
	}
	return Periods{boundary(next - 2), boundary(next - 1), boundary(next), boundary(next + 1)}
}
