package formula

import (
	"math"

	"github.com/expr-lang/expr/ast"

	"github.com/chute/chute/record"
)

var null record.Value

// term is a compiled part of a formula.
type term struct {
	typ record.Type
	run func(*Env) record.Value
	at  *site

	field      int // from 1, if the term is just a field
	isConstant bool
	value      record.Value // of a constant
}

// eval is run, without the call where the term is just a field.
func (t *term) eval(e *Env) record.Value {
	if t.field > 0 {
		return e.Row[t.field-1]
	}
	return t.run(e)
}

func constant(v record.Value) term { return constantOf(record.Type{Kind: v.Kind()}, v) }

func constantOf(typ record.Type, v record.Value) term {
	return term{typ: typ, run: func(*Env) record.Value { return v }, isConstant: true, value: v}
}

// constantText is the text of a term that is the same for every record.
func (t *term) constantText() (string, bool) {
	if !t.isConstant || t.value.Kind() != record.String {
		return "", false
	}
	return t.value.Text(), true
}

// maxSteps bounds compilation. The tree's own limit does not, since a chained
// comparison shares a node and reduce compiles its predicate more than once.
const maxSteps = 30_000

// The values of compiler.dependsOn that are not a variable's slot.
const (
	theRecord = -1
	nothing   = math.MaxInt
)

type compiler struct {
	source     string
	characters []rune
	scope      Scope
	functions  map[string]*callable
	summary    *Summary // nil outside an aggregate

	here      *site // the node being compiled
	dependsOn int   // the outermost thing that it has read so far
	variables []variable
	loops     int // predicates around it
	steps     int

	folding       Env // its arena holds the formula's constants
	mostVariables int
	fieldsRead    map[int]bool
	contextRead   map[string]bool
}

func newCompiler(source string, scope Scope) *compiler {
	return &compiler{
		source: source, characters: []rune(source), scope: scope, functions: callables(),
		here: new(site), folding: Env{Arena: new(record.Arena)},
		fieldsRead: map[int]bool{}, contextRead: map[string]bool{},
	}
}

// compile returns the term of a node, computed now if no record can change it.
func (c *compiler) compile(node ast.Node) term {
	outer, outerDependsOn := c.here, c.dependsOn
	here := c.siteOf(node)
	c.here, c.dependsOn = here, nothing
	if c.steps++; c.steps > maxSteps {
		here.refuse("the formula is too large; split it over several steps")
	}
	t := c.translate(node)
	t.at = here
	if !t.isConstant && c.dependsOn >= len(c.variables) {
		t = c.fold(t)
	}
	outer.from, outer.to = min(outer.from, here.from), max(outer.to, here.to)
	c.here, c.dependsOn = outer, min(outerDependsOn, c.dependsOn)
	return t
}

func (c *compiler) siteOf(node ast.Node) *site {
	for {
		conditional, ok := node.(*ast.ConditionalNode)
		if !ok {
			return &site{c.source, node.Location().From, node.Location().To, node.Location().From}
		}
		node = conditional.Cond // the parser gives a conditional no place of its own
	}
}

// fold computes a term once. All of a formula's constants share one budget.
func (c *compiler) fold(t term) term {
	c.folding.reserve(c.mostVariables)
	folded := constantOf(t.typ, t.run(&c.folding))
	if c.folding.spent > budget {
		failure := c.folding.takeFailure(t.at)
		failure.at.refuse("%v", failure.report())
	}
	folded.at = t.at
	return folded
}

func (c *compiler) translate(node ast.Node) term {
	switch node := node.(type) {
	case *ast.NilNode:
		return constant(null)
	case *ast.BoolNode:
		return constant(record.NewBool(node.Value))
	case *ast.IntegerNode:
		return constant(record.NewInt(int64(node.Value)))
	case *ast.FloatNode:
		return c.decimalLiteral(node)
	case *ast.StringNode:
		return constant(record.NewString(node.Value))
	case *ast.ArrayNode:
		return c.listLiteral(node)
	case *ast.MapNode:
		return c.groupLiteral(node)
	case *ast.IdentifierNode:
		return c.name(node.Value)
	case *ast.PointerNode:
		c.here.to += len(node.Name)
		return c.pointer("#" + node.Name)
	case *ast.VariableDeclaratorNode:
		return c.let(node)
	case *ast.ChainNode:
		return c.translate(node.Node) // null passes through . as it does through ?.
	case *ast.MemberNode:
		return c.member(node)
	case *ast.SliceNode:
		return c.slice(node)
	case *ast.UnaryNode:
		return c.prefix(node)
	case *ast.BinaryNode:
		return c.infix(node)
	case *ast.ConditionalNode:
		return c.conditional(node)
	case *ast.BuiltinNode:
		return c.function(node.Name, node.Arguments)
	case *ast.CallNode:
		return c.function(c.callee(node), node.Arguments)
	case *ast.SequenceNode:
		c.here.refuse("this value is never used; a semicolon belongs only after a let")
	case *ast.BytesNode:
		c.here.refuse("formulas have no bytes; leave out the b to make it text")
	}
	panic(&mistake{"formulas do not support this; write it another way", c.here})
}

// metered makes a term spend what it costs to read its value. That is needless
// for a short constant, and for a field outside any predicate.
func (c *compiler) metered(t term) term {
	const short = 256
	text, isText := t.constantText()
	if !hasLength.has(t.typ.Kind) && t.typ.Kind != record.Any || t.field > 0 && c.loops == 0 || isText && len(text) < short {
		return t
	}
	run := t.run
	t.field, t.run = 0, func(e *Env) record.Value {
		if v := run(e); e.spent <= budget && e.weigh(v) {
			return v
		}
		return null
	}
	return t
}
