package request

// Paths holds the ways in which routers may read a request's path, besides
// URL.Path itself. Package match fills it in.
type Paths struct {
	Clean    string   // without empty or dot segments or a final slash; "" until it is known
	Odd      []string // further readings, which few requests have
	Stripped string   // the prefix that middleware has taken off the path
	Route    string   // a Fiber route, rewritten with braces

	// Pattern is set by a match.Route rule that has had to go by the path, and
	// Fitted is the reading that fits it.
	Pattern Pattern
	Fitted  string
}

// A Pattern finds parameters in a path where no router does.
type Pattern interface {
	Param(path, name string) string
}

// ShowRouter is the fix for a router that other middleware hides from the limiter.
const ShowRouter = "put the limiter directly around the ServeMux, pass httplimit.WithRouter(httplimit.MuxRouter(mux)), or use your router's own adapter"
