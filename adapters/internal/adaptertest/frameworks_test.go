package adaptertest

import "testing"

var frameworks = []Framework{
	{Name: "http", UserRoute: "/api/users/{id}", Build: buildHTTP},
	{Name: "chi", UserRoute: "/api/users/{id}", Build: buildChi},
	{Name: "gin", UserRoute: "/api/users/:id", Build: buildGin},
	{Name: "echo", UserRoute: "/api/users/:id", Build: buildEcho},
	{Name: "echo5", UserRoute: "/api/users/:id", Build: buildEcho5},
}

func TestOnMemory(t *testing.T) { OnMemory(t, frameworks...) }
func TestOnRedis(t *testing.T)  { OnRedis(t, frameworks...) }
