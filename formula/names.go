package formula

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser/utils"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// variable is a name given by let, or #, #index or #acc. Its position among
// the compiler's variables is its slot in an Env.
type variable struct {
	name  string
	value term // only its type, unless it is a constant
}

// declare adds a variable and returns its slot.
func (c *compiler) declare(name string, value term) int {
	c.variables = append(c.variables, variable{name, value})
	c.mostVariables = max(c.mostVariables, len(c.variables))
	return len(c.variables) - 1
}

func (c *compiler) variable(name string) (term, bool) {
	for slot, v := range slices.Backward(c.variables) {
		switch {
		case v.name != name:
		case v.value.isConstant:
			return v.value, true
		default:
			c.dependsOn = min(c.dependsOn, slot)
			return term{typ: v.value.typ, run: func(e *Env) record.Value { return e.variables[slot] }}, true
		}
	}
	return term{}, false
}

func (c *compiler) let(node *ast.VariableDeclaratorNode) term {
	value := c.compile(node.Value)
	slot := c.declare(node.Name, value)
	body := c.compile(node.Expr)
	c.variables = c.variables[:slot]
	return term{typ: body.typ, run: func(e *Env) record.Value {
		e.variables[slot] = value.eval(e)
		return body.eval(e)
	}}
}

func (c *compiler) pointer(name string) term {
	t, ok := c.variable(name)
	if !ok {
		c.here.refuse("unknown name %s; a predicate has # and #index, and that of reduce also #acc", name)
	}
	return t
}

func (c *compiler) name(name string) term {
	if t, ok := c.variable(name); ok {
		return t
	}
	return c.nameInScope(name)
}

func (c *compiler) nameInScope(name string) term {
	c.dependsOn = theRecord
	if i := c.scope.Fields.Index(name); i >= 0 {
		c.fieldsRead[i] = true
		return term{typ: c.scope.Fields[i].Type, field: i + 1, run: func(e *Env) record.Value { return e.Row[i] }}
	}
	if c.scope.Context.Index(name) < 0 {
		return c.nested(name)
	}
	return c.context(name, name)
}

// context is a name of the context, of which the formula reads the given path.
func (c *compiler) context(name, path string) term {
	i := c.scope.Context.Index(name)
	c.dependsOn, c.contextRead[path] = theRecord, true
	return term{typ: c.scope.Context[i].Type, run: func(e *Env) record.Value { return e.Context[i] }}
}

// isContext reports whether a name means a part of the context here.
func (c *compiler) isContext(name string) bool {
	return c.scope.Context.Index(name) >= 0 && c.scope.Fields.Index(name) < 0 &&
		!slices.ContainsFunc(c.variables, func(v variable) bool { return v.name == name })
}

func (c *compiler) namesInScope() []string {
	return slices.DeleteFunc(append(c.scope.Fields.Names(), c.scope.Context.Names()...), func(name string) bool { return name == "" })
}

func (c *compiler) refuseName(name string) {
	c.refuseUnsummarised(name)
	known := c.namesInScope()
	for f := range nestedFields(c.scope.Fields) {
		if !f.inList && !slices.Contains(known, f.name()) {
			known = append(known, f.name())
		}
	}
	for _, v := range c.variables {
		if !strings.HasPrefix(v.name, "#") {
			known = append(known, v.name)
		}
	}
	remedy := definition.Hint(name, known)
	odd := slices.IndexFunc(known, func(n string) bool { return !utils.IsValidIdentifier(n) && strings.Contains(remedy, strconv.Quote(n)) })
	switch {
	case name == "$env":
		c.here.refuse(`$env cannot be used whole; name one field, as in $env["Order ID"]`)
	case foreignWords[name] != "":
		remedy = foreignWords[name]
	case c.oddNameAdvice() != "":
		remedy = strings.TrimPrefix(c.oddNameAdvice(), "; ")
	case !strings.HasSuffix(remedy, "?"):
		remedy += "; if it is text, put it in quotes" + inYAML(name)
	case odd >= 0:
		remedy += fmt.Sprintf(" It is written $env[%q]", known[odd])
	}
	c.here.refuse("unknown name %q; %s", name, remedy)
}

func isEnv(node ast.Node) bool {
	name, ok := node.(*ast.IdentifierNode)
	return ok && name.Value == "$env"
}

// envMember is $env["name"], which reaches a field whatever its name.
func (c *compiler) envMember(node *ast.MemberNode) term {
	key := c.compile(node.Property)
	name, ok := key.constantText()
	if !ok {
		key.at.refuse(`$env needs a name in quotes, as in $env["Order ID"]`)
	}
	c.here.from, c.here.caret = node.Node.Location().From, key.at.caret
	return c.nameInScope(name)
}
