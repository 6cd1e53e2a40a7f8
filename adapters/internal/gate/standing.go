package gate

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"unsafe"

	"github.com/weir/weir/core"
)

// The names are canonical, so they can index a Header directly.
const (
	limitHeader      = "X-Ratelimit-Limit"
	remainingHeader  = "X-Ratelimit-Remaining"
	resetHeader      = "X-Ratelimit-Reset"
	retryAfterHeader = "Retry-After"
	typeHeader       = "Content-Type"
	cacheHeader      = "Cache-Control"
)

var (
	standingHeaders = []string{limitHeader, remainingHeader, resetHeader}
	ietfHeaders     = []string{ietfHeader, ietfPolicyHeader}
)

// show sets the headers of an allowed request.
func (s *Settings) show(id unsafe.Pointer, h Header, v *Verdict) {
	if shown := &v.Shown; shown.Rule != "" && !s.noHeaders && (!shown.Metered && isEmpty(h) || replaces(id, h, shown)) {
		s.showOne(h, shown, v.pass)
	}
	if s.listsAll() {
		s.showAll(h, v)
	}
}

// showOne has no pass in Check, whose gate lasts for one call.
func (s *Settings) showOne(h Header, shown *core.Standing, p *pass) {
	if p != nil {
		if t := s.recent.texts(shown); t != nil {
			block := p.blocks.next()
			remaining, _ := cutNumber(block.digits[:], uint64(shown.Remaining))
			setValues(h, &block.values, t.limitText, remaining, t.resetText)
			return
		}
	}
	block := new(struct {
		values [3]string
		digits [32]byte
	})
	setStanding(h, &block.values, block.digits[:], shown)
}

// blocks hands out the memory for responses' header values, each block once.
// Allocating several at a time saves about a tenth of a request's time.
type blocks struct {
	batch *[8]block
	left  int
}

type block struct {
	values [3]string
	digits [16]byte
}

func (b *blocks) next() *block {
	if b.left == 0 {
		b.batch, b.left = new([8]block), len(b.batch)
	}
	b.left--
	return &b.batch[b.left]
}

// recentTexts remembers the headers that most responses of one second share.
// That saves over a tenth of a request's time.
type recentTexts struct{ latest atomic.Pointer[texts] }

type texts struct {
	limit                int
	reset                int64
	limitText, resetText string
}

// texts returns nil if shown is not the usual standing. Only a later reset
// replaces what is remembered, so that is seldom written.
func (r *recentTexts) texts(shown *core.Standing) *texts {
	t, limit := r.latest.Load(), shown.Limit.Capacity()
	if t == nil || shown.ResetUnix > t.reset {
		t = &texts{limit, shown.ResetUnix, strconv.Itoa(limit), strconv.FormatInt(shown.ResetUnix, 10)}
		r.latest.Store(t)
	}
	if t.reset != shown.ResetUnix || t.limit != limit {
		return nil
	}
	return t
}

// replaces reports whether shown comes before any standing that middleware further out has
// set: requests before another unit, and in one unit the tighter.
func replaces(id unsafe.Pointer, h Header, shown *core.Standing) bool {
	remaining := only(h, remainingHeader)
	if remaining == "" {
		if shown.Metered {
			noteUnit(id, true, true)
		}
		return true
	}
	if wasMetered := noteUnit(id, shown.Metered, false); wasMetered != shown.Metered {
		return wasMetered
	}
	return !isTighter(remaining, only(h, resetHeader), shown.Remaining, shown.ResetUnix)
}

// isTighter reports whether the figures in a header leave less than the new
// ones, or the same for longer.
func isTighter(remainingText, resetText string, newRemaining int, newReset int64) bool {
	remaining, err := strconv.Atoi(remainingText)
	if err != nil || remaining != newRemaining {
		return err == nil && remaining < newRemaining
	}
	reset, err := strconv.ParseInt(resetText, 10, 64)
	return err == nil && reset >= newReset
}

// setStanding cuts the header values from the caller's one block of memory, so
// that a response costs one allocation, and returns the digits that are left.
func setStanding(h Header, values *[3]string, digits []byte, shown *core.Standing) []byte {
	limit, digits := cutNumber(digits, uint64(shown.Limit.Capacity()))
	remaining, digits := cutNumber(digits, uint64(shown.Remaining))
	reset, digits := cutNumber(digits, uint64(shown.ResetUnix))
	setValues(h, values, limit, remaining, reset)
	return digits
}

// setValues is put for the three together.
func setValues(h Header, values *[3]string, limit, remaining, reset string) {
	values[0], values[1], values[2] = limit, remaining, reset
	if m, ok := h.(http.Header); ok {
		m[limitHeader], m[remainingHeader], m[resetHeader] = values[0:1:1], values[1:2:2], values[2:3:3]
	} else {
		foreign(h).SetStanding(values)
	}
}

// cutNumber writes n in decimal at the end of buf, without the copy that
// strconv makes. The text is safe to share, since only the rest is ever written again.
func cutNumber(buf []byte, n uint64) (text string, rest []byte) {
	for i, left := len(buf)-1, n; i >= 0; i, left = i-1, left/10 {
		buf[i] = '0' + byte(left%10)
		if left < 10 {
			return unsafe.String(&buf[i], len(buf)-i), buf[:i]
		}
	}
	return strconv.FormatUint(n, 10), buf // it does not fit
}
