package overload

import "strings"

const maxRoutes = 1024 // further ones are watched as one

// routes holds a route for the reads of each pattern, and one for its writes.
type routes map[string]*[2]route

func (rs routes) find(pattern string, writes bool) *route {
	pair := rs[pattern]
	if pair == nil {
		if len(rs) >= maxRoutes {
			pattern = ""
		}
		if pair = rs[pattern]; pair == nil {
			pair = new([2]route)
			rs[strings.Clone(pattern)] = pair
		}
	}
	if writes {
		return &pair[1]
	}
	return &pair[0]
}
