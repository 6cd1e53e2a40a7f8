package fiberlimit

import (
	"unsafe"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"
)

// A header is a gate.ForeignHeader. It is one pointer, so that takes no allocation.
type header struct{ *fasthttp.ResponseHeader }

func headerOf(c fiber.Ctx) header { return header{&c.Response().Header} }

// Get returns text that is valid until the header is next changed. Peek would
// spell the name anew, which is a tenth of a request's time.
func (h header) Get(name string) string {
	for written, value := range h.All() {
		if string(written) == name {
			return asString(value)
		}
	}
	return ""
}

func (h header) Set(name, value string) { h.SetCanonical(asBytes(name), asBytes(value)) }

func (h header) SetStanding(values *[3]string) {
	h.SetCanonical(asBytes("X-Ratelimit-Limit"), asBytes(values[0]))
	h.SetCanonical(asBytes("X-Ratelimit-Remaining"), asBytes(values[1]))
	h.SetCanonical(asBytes("X-Ratelimit-Reset"), asBytes(values[2]))
}

// IsEmpty overlooks the type that fasthttp gives to a response that has none.
func (h header) IsEmpty() bool {
	for name, value := range h.All() {
		if string(name) != fiber.HeaderContentType || string(value) != fiber.MIMETextPlainCharsetUTF8 {
			return false
		}
	}
	return true
}

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// asBytes is for functions that only read.
func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
