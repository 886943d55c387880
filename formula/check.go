package formula

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/chute/chute/record"
)

// Check is a condition that can show the values that made it false.
type Check struct {
	*Formula
	parts []*Formula
}

// CompileCheck is CompileCondition for a Check.
func CompileCheck(source string, scope Scope) (*Check, error) {
	whole, err := CompileCondition(source, scope)
	if err != nil {
		return nil, err
	}
	check := &Check{Formula: whole}
	check.addParts(newCompiler(source, scope).parse(), scope)
	return check, nil
}

var connectives = strings.Fields("&& || and or == != < <= > >= in")

// addParts finds what a condition compares.
func (k *Check) addParts(node ast.Node, scope Scope) {
	switch node := node.(type) {
	case *ast.BinaryNode:
		if slices.Contains(connectives, node.Operator) {
			k.addParts(node.Left, scope)
			k.addParts(node.Right, scope)
			return
		}
	case *ast.UnaryNode:
		if node.Operator == "!" || node.Operator == "not" {
			k.addParts(node.Node, scope)
			return
		}
	case *ast.VariableDeclaratorNode:
		k.addParts(node.Value, scope)
		k.addParts(node.Expr, scope)
		return
	}
	var needsALet error
	defer catchMistake(&needsALet)
	c := newCompiler(k.String(), scope)
	part := c.compile(node)
	if !part.isConstant && !slices.ContainsFunc(k.parts, func(f *Formula) bool { return f.root.at.text() == part.at.text() }) {
		k.parts = append(k.parts, c.formulaOf(part))
	}
}

// Explain reads like "`total` is 5 and `sum(entry.amount)` is 7". If one value
// is sensitive all are masked, as what is compared with it is likely to be near it.
func (k *Check) Explain(env *Env) string {
	sensitive := slices.ContainsFunc(k.parts, func(f *Formula) bool { return f.Type().HoldsSensitive() })
	var said []string
	for _, part := range k.parts {
		v, err := part.Eval(env)
		shown := record.Show(v.String(), sensitive)
		switch {
		case err != nil:
			continue
		case v.IsNull():
			shown = "empty"
		case v.Kind() == record.String:
			shown = `"` + shown + `"`
		}
		said = append(said, part.root.at.text()+" is "+shown)
	}
	return strings.Join(said, " and ")
}
