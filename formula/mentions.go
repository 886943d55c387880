package formula

import (
	"slices"

	"github.com/expr-lang/expr/ast"
)

// Mentions is what a formula names, as far as that shows without a scope.
type Mentions struct {
	Names    []string // outside the totals
	Totalled []string // in the first argument of a count or a sum
	Vars     []string // after "vars."
}

// Mentioned lists a formula's names. One that can't be parsed has none.
func Mentioned(source string) Mentions {
	var err error
	defer catchMistake(&err)
	found := namesIn(newCompiler(source, Scope{}).parse(), true)
	return Mentions{found.names, found.totalled, found.vars}
}

type nameFinder struct {
	apart                          bool // names within totals are taken out of names
	names, totalled, members, vars []string
}

func namesIn(node ast.Node, apart bool) nameFinder {
	finder := nameFinder{apart: apart}
	ast.Walk(&node, &finder)
	return finder
}

// Visit is called for a node after those within it.
func (f *nameFinder) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.IdentifierNode:
		f.names = append(f.names, node.Value)
	case *ast.MemberNode:
		if property, ok := node.Property.(*ast.StringNode); ok {
			f.members = append(f.members, property.Value)
			if owner, ok := node.Node.(*ast.IdentifierNode); ok && owner.Value == "vars" {
				f.vars = append(f.vars, property.Value)
			} else if isEnv(node.Node) {
				f.names[len(f.names)-1] = property.Value
			}
		}
	case *ast.BuiltinNode:
		if f.apart && (node.Name == "count" || node.Name == "sum") && len(node.Arguments) > 0 {
			for _, name := range namesIn(node.Arguments[0], true).names {
				at := slices.Index(f.names, name)
				f.names, f.totalled = slices.Delete(f.names, at, at+1), append(f.totalled, name)
			}
		}
	}
}
