package redisstore

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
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

// loader stands in for Lua's require, which Redis lacks. It has a branch for each module.
const loader = `local loaded, require = {}, nil
local function load(name)
%send
function require(name)
  local module = loaded[name]
  if not module then
    module = load(name)
    loaded[name] = module
  end
  return module
end
`

var required = regexp.MustCompile(`require\('(\w+)'\)`)

// join returns the script that runs a file, with every module that it may require.
func join(file string) string {
	var modules strings.Builder
	files := []string{file}
	for i := 0; i < len(files); i++ {
		for _, m := range required.FindAllStringSubmatch(lua(files[i]), -1) {
			if name := m[1]; !slices.Contains(files, name) {
				files = append(files, name)
				fmt.Fprintf(&modules, "if name == '%s' then\n%send\n", name, lua(name))
			}
		}
	}
	return fmt.Sprintf(loader, modules.String()) + lua(file)
}
