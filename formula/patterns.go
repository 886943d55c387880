package formula

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/record"
)

var patternFunctions = []function{
	{
		signature: "extract(text string, pattern string) string", about: "The first match, or its first group if the pattern has one; nil if nothing matches.",
		example: `extract("INV-0042/b", "-([0-9]+)")`, result: `"0042"`, build: buildExtract,
	}, {
		signature: "extractAll(text string, pattern string) list", about: "The same, for every match.",
		example: `extractAll("a1 b22", "[0-9]+")`, result: `["1", "22"]`, build: buildExtractAll,
	}, {
		signature: "replaceRegex(text string, pattern string, new string) string", about: "With every match replaced. In new, `${1}` or `${name}` is a group and `$$` a dollar.",
		example: `replaceRegex("Reed, Ann", "(.+), (.+)", "${2} ${1}")`, result: `"Ann Reed"`, build: buildReplaceRegex,
	},
}

// maxPattern bounds the text of a pattern or a date's format.
const maxPattern = 4096

type pattern struct {
	*regexp.Regexp
	size   int // instructions, each of which may run for each byte of text
	ranges int // of characters, which are costly only to compile
	// needs is text that every match has. Looking for it first spares most searches that would fail.
	needs string
}

func compilePattern(text string) (*pattern, *fault) {
	const maxSize = 20_000
	bad := &fault{problem: "is not a regular expression", remedy: "correct it; the syntax is RE2's, which has no lookaround or backreferences"}
	tree, err := syntax.Parse(text, syntax.Perl)
	if reason, ok := errors.AsType[*syntax.Error](err); ok {
		bad.detail = reason.Code.String()
		return nil, bad
	}
	size, ranges := measure(tree)
	if size > maxSize {
		return nil, &fault{problem: "is too large a regular expression", remedy: "use smaller counts in {}"}
	}
	compiled, err := regexp.Compile(text)
	if err != nil {
		return nil, bad
	}
	return &pattern{compiled, size, ranges, neededText(tree)}, nil
}

func neededText(tree *syntax.Regexp) (longest string) {
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase == 0 && !slices.Contains(tree.Rune, utf8.RuneError) { // which matches any broken byte too
			return string(tree.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range tree.Sub {
			if text := neededText(sub); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

func measure(tree *syntax.Regexp) (size, ranges int) {
	if tree.Op == syntax.OpLiteral {
		return len(tree.Rune), 0
	}
	size, ranges = 1, len(tree.Rune)/2
	for _, sub := range tree.Sub {
		subSize, subRanges := measure(sub)
		size, ranges = size+subSize*max(tree.Min, tree.Max, 1), ranges+subRanges
	}
	return size, ranges
}

// patternCall prepares a call's second argument, and pays for one search of the text with it.
func patternCall(c *call) func(e *Env, text, source record.Value) (*pattern, *fault) {
	get := prepared(c, c.args[1], compilePattern, func(p *pattern) int { return p.size + p.ranges })
	return func(e *Env, text, source record.Value) (*pattern, *fault) {
		p, f := get(e, source)
		if f == nil && !e.spendTimes(int64(len(text.Text())), p.size) {
			return nil, overBudget
		}
		return p, f
	}
}

// search applies fn to a call's two arguments, text and a pattern.
func (c *call) search(fn func(e *Env, p *pattern, text string) record.Value) term {
	get := patternCall(c)
	return c.binary(func(e *Env, text, source record.Value) (record.Value, *fault) {
		p, f := get(e, text, source)
		if f != nil {
			return null, f
		}
		return fn(e, p, text.Text()), nil
	})
}

func matches(_ *Env, p *pattern, text string) record.Value {
	return record.NewBool(strings.Contains(text, p.needs) && p.MatchString(text))
}

// all finds every match. Each search may read on to the end of the text, though
// few do, so each is charged a part of that.
func (p *pattern) all(e *Env, text string) ([][]int, bool) {
	if !strings.Contains(text, p.needs) {
		return nil, true
	}
	cost := itemCost*(4+p.NumSubexp()) + int(int64(len(text))*int64(p.size)/16)
	found := p.FindAllStringSubmatchIndex(text, (budget-e.spent)/cost+1)
	return found, e.spendTimes(int64(len(found)), cost)
}

// extracted is the text of a match's first group, or of the match if it has none.
func extracted(text string, match []int) record.Value {
	if len(match) > 2 {
		match = match[2:]
	}
	if match == nil || match[0] < 0 {
		return null
	}
	return record.NewString(text[match[0]:match[1]])
}

func buildExtract(c *call) term {
	return c.search(func(_ *Env, p *pattern, text string) record.Value {
		if !strings.Contains(text, p.needs) {
			return null
		}
		return extracted(text, p.FindStringSubmatchIndex(text))
	})
}

func buildExtractAll(c *call) term {
	return c.returning(record.ListOf(record.Type{Kind: record.String})).search(func(e *Env, p *pattern, text string) record.Value {
		found, ok := p.all(e, text)
		if !ok {
			return null
		}
		items := e.Arena.Values(len(found))
		for i, match := range found {
			items[i] = extracted(text, match)
		}
		return record.NewList(items)
	})
}

var groupReference = regexp.MustCompile(`\$(?:\$|\{([\pL\p{Nd}_]+)\}|([\pL\p{Nd}_]+))`)

// checkReplacement refuses a reference to no group, for which regexp writes nothing.
func (p *pattern) checkReplacement(replacement record.Value) *fault {
	for _, reference := range groupReference.FindAllStringSubmatch(replacement.Text(), -1) {
		name := reference[1] + reference[2]
		number, err := strconv.Atoi(name)
		if name != "" && p.SubexpIndex(name) < 0 && (err != nil || number > p.NumSubexp() || strconv.Itoa(number) != name) {
			return &fault{value: replacement, problem: "names a group that the pattern does not have",
				detail: reference[0], remedy: "write ${1} for the first group, and $$ for a dollar"}
		}
	}
	return nil
}

func buildReplaceRegex(c *call) term {
	get := patternCall(c)
	_, fixedPattern := c.args[1].constantText()
	_, fixedReplacement := c.args[2].constantText()
	checked := fixedPattern && fixedReplacement
	if checked {
		p, _ := get(&c.folding, record.NewString(""), c.args[1].value)
		c.refuseIf(p.checkReplacement(c.args[2].value), c.args[2])
	}
	return c.ternary(func(e *Env, v, source, replacement record.Value) (record.Value, *fault) {
		p, f := get(e, v, source)
		if f == nil && !checked {
			f = p.checkReplacement(replacement)
		}
		if f != nil {
			return null, f
		}
		text, out, done := v.Text(), e.scratch[:0], 0
		found, _ := p.all(e, text)
		for _, match := range found {
			// At worst the replacement is all references to the whole match.
			if !e.spendTimes(int64(len(replacement.Text())), 1+(match[1]-match[0])/2) {
				return null, nil
			}
			out, done = p.ExpandString(append(out, text[done:match[0]]...), replacement.Text(), text, match), match[1]
		}
		return e.keep(append(out, text[done:]...)), nil
	})
}
