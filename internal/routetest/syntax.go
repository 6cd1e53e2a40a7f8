package routetest

// A Segment is one way to write a piece of a route. In a pattern, # stands for a
// name that is made up each time.
type Segment struct {
	Pattern string
	Rules   []string // other ways to write it in a rule
	Paths   []string // what a request may have in its place
}

// A Syntax is what one router's patterns are made of.
type Syntax struct {
	Inner []Segment
	Last  []Segment // only at the end
}

var (
	values = []string{"7", "bob", "a", "%61", "a%2Fb", "a.b", "caf%C3%A9", "x:y", ":n1"}
	rests  = []string{"", "a", "a/b", "7/", "a%2Fb/c"}

	plain = []Segment{
		{Pattern: "a", Paths: []string{"a", "%61"}},
		{Pattern: "b", Paths: []string{"b"}},
		{Pattern: "v1.0", Paths: []string{"v1.0", "v1x0"}},
		{Pattern: "café", Rules: []string{"caf%C3%A9"}, Paths: []string{"caf%C3%A9", "caf%c3%a9"}},
	}
	braces = append([]Segment{
		{Pattern: "{#}", Rules: []string{":#"}, Paths: values},
		{Pattern: "things:batch", Rules: []string{`things\:batch`}, Paths: []string{"things:batch", "things%3Abatch"}},
		{Pattern: "things:delete", Paths: []string{"things:delete"}},
	}, plain...)
	constrained = append([]Segment{
		{Pattern: "{#:[0-9]+}", Rules: []string{"{#}", ":#", `{#:\d+}`}, Paths: []string{"7", "42", "%37"}},
		{Pattern: "{#:[a-z]{2,3}}", Rules: []string{"{#}"}, Paths: []string{"bob", "me"}},
		{Pattern: "{#:[^/.]+}", Rules: []string{"{#}"}, Paths: []string{"bob", "a%2Eb"}},
		{Pattern: "{#:json|xml}", Rules: []string{"{#}"}, Paths: []string{"json", "xml", "jsonp"}},
		{Pattern: "{#}-{#:[0-9]+}.txt", Rules: []string{"{#}-{#}.txt"}, Paths: []string{"a-7.txt", "-7.txt"}},
		{Pattern: "{#}:cancel", Rules: []string{`:#\:cancel`}, Paths: []string{"7:cancel"}},
		{Pattern: "user_{#}", Rules: []string{"user_:#"}, Paths: []string{"user_bob"}},
	}, braces...)
	colons = append([]Segment{
		{Pattern: ":#", Rules: []string{"{#}"}, Paths: values},
		{Pattern: "user_:#", Rules: []string{"user_{#}"}, Paths: []string{"user_bob", "user_7"}},
		{Pattern: `things\:batch`, Rules: []string{"things:batch"}, Paths: []string{"things:batch"}},
		{Pattern: `things\:delete`, Paths: []string{"things:delete"}},
	}, plain...)
)

// The routers' syntaxes.
var (
	ServeMux = Syntax{Inner: braces, Last: []Segment{
		{Pattern: "", Rules: []string{"*"}, Paths: rests},
		{Pattern: "{$}", Paths: []string{""}},
		{Pattern: "{#...}", Rules: []string{"*", "*#"}, Paths: rests},
	}}
	Chi = Syntax{
		Inner: append([]Segment{{Pattern: "{#:^(x|y)z$}", Rules: []string{"{#}"}, Paths: []string{"xz"}}}, constrained...),
		Last: []Segment{
			{Pattern: "", Paths: []string{""}},
			{Pattern: "*", Rules: []string{"{#...}"}, Paths: rests},
			{Pattern: "files*", Paths: []string{"files", "filesystem/a"}},
		},
	}
	Gorilla = Syntax{Inner: constrained, Last: []Segment{
		{Pattern: "", Paths: []string{""}},
		{Pattern: "{#:.*}", Paths: rests},
	}}
	Gin = Syntax{Inner: colons, Last: []Segment{
		{Pattern: "", Paths: []string{""}},
		{Pattern: "*#", Rules: []string{"*", "{#...}"}, Paths: rests},
	}}
	Fiber = Syntax{
		Inner: append([]Segment{
			{Pattern: "Admin", Rules: []string{"admin", "ADMIN"}, Paths: []string{"Admin", "admin", "aDMIN"}},
			{Pattern: ":#<int>", Rules: []string{":#", "{#}", "{#:-?[0-9]+}"}, Paths: []string{"7", "-42"}},
			{Pattern: `:#<regex(^x\d{2}$)>`, Rules: []string{":#"}, Paths: []string{"x42"}},
			{Pattern: ":#-:#", Rules: []string{"{#}-{#}"}, Paths: []string{"a-b"}},
			{Pattern: ":#.json", Rules: []string{"{#}.json"}, Paths: []string{"a.json", "a.JSON"}},
			{Pattern: ":#.xml", Paths: []string{"a.xml"}},
		}, colons...),
		Last: []Segment{
			{Pattern: "", Paths: []string{""}},
			{Pattern: "*", Rules: []string{"*#", "{#...}", "+"}, Paths: rests},
			{Pattern: ":#?", Rules: []string{":#"}, Paths: []string{"", "7"}},
			{Pattern: "+/end", Rules: []string{"{#}/end"}, Paths: []string{"a/end", "a/b/end"}},
		},
	}
	Echo = Syntax{Inner: colons, Last: []Segment{
		{Pattern: "", Paths: []string{""}},
		{Pattern: "*", Rules: []string{"*#", "{#...}"}, Paths: rests},
		{Pattern: "files*", Paths: []string{"files", "filesystem/a"}},
		{Pattern: `:#\:cancel`, Paths: []string{"7:cancel", "a:b:cancel"}},
	}}
)
