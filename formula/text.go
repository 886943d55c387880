package formula

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chute/chute/record"
)

var textFunctions = []function{
	{
		signature: "upper(text string) string", about: "In capital letters.",
		example: `upper("Müller")`, result: `"MÜLLER"`, build: unary(upper),
	}, {
		signature: "lower(text string) string", about: "In small letters.",
		example: `lower("USD")`, result: `"usd"`, build: unary(lower),
	}, {
		signature: "trim(text string, characters? string) string", about: "Without white space, or the given characters, at either end.",
		example: `trim("  Corner Cafe ")`, result: `"Corner Cafe"`, build: trimming(strings.TrimSpace, strings.Trim),
	}, {
		signature: "trimLeft(text string, characters? string) string", about: "The same, at the start only.",
		example: `trimLeft("00420", "0")`, result: `"420"`,
		build: trimming(func(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }, strings.TrimLeft),
	}, {
		signature: "trimRight(text string, characters? string) string", about: "The same, at the end only.",
		example: `trimRight(" a ")`, result: `" a"`,
		build: trimming(func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }, strings.TrimRight),
	}, {
		signature: "trimPrefix(text string, prefix string) string", about: "Without the prefix, if it has it.",
		example: `trimPrefix("A-1001", "A-")`, result: `"1001"`, build: binary(partOfText(strings.TrimPrefix)),
	}, {
		signature: "trimSuffix(text string, suffix string) string", about: "Without the suffix, if it has it.",
		example: `trimSuffix("a.csv", ".csv")`, result: `"a"`, build: binary(partOfText(strings.TrimSuffix)),
	}, {
		signature: "hasPrefix(text string, prefix string) bool", about: "Whether it starts with the prefix.",
		example: `hasPrefix("A-1001", "A-")`, result: `true`, build: binary(testText(strings.HasPrefix)),
	}, {
		signature: "hasSuffix(text string, suffix string) bool", about: "Whether it ends with the suffix.",
		example: `hasSuffix("a.csv", ".xml")`, result: `false`, build: binary(testText(strings.HasSuffix)),
	}, {
		signature: "indexOf(text string, part string) int", about: "The position of the first such part, from 0, or -1.",
		example: `indexOf("Bäckerei", "e")`, result: `4`, build: binary(position(strings.Index)),
	}, {
		signature: "lastIndexOf(text string, part string) int", about: "The position of the last such part, or -1.",
		example: `lastIndexOf("a.b.c", ".")`, result: `3`, build: binary(position(strings.LastIndex)),
	}, {
		signature: "replace(text string, old string, new string, limit? int) string", about: "With every old part replaced, or only the first few.",
		example: `replace("12-34-56", "-", "")`, result: `"123456"`, build: buildReplace,
	}, {
		signature: "split(text string, separator string, limit? int) list", about: "The parts between separators; with a limit, the last part is the rest.",
		example: `split("a,b,c", ",", 2)`, result: `["a", "b,c"]`, build: splitting(false),
	}, {
		signature: "splitAfter(text string, separator string, limit? int) list", about: "The same, but each part keeps its separator.",
		example: `splitAfter("a,b", ",")`, result: `["a,", "b"]`, build: splitting(true),
	}, {
		signature: "repeat(text string, times int) string", about: "The text that many times over.",
		example: `repeat("ab", 3)`, result: `"ababab"`, build: binary(repeat),
	}, {
		signature: "padLeft(text string, width int, pad? string) string", about: "Widened at the start with spaces or the given character. Longer text is not cut.",
		example: `padLeft("42", 5, "0")`, result: `"00042"`, build: padding(true),
	}, {
		signature: "padRight(text string, width int, pad? string) string", about: "The same, at the end.",
		example: `padRight("ab", 4)`, result: `"ab  "`, build: padding(false),
	}, {
		signature: "mask(text string) string", about: "Stars for all but the last four characters; for all, if there are no more than four.",
		example: `mask("12345678")`, result: `"****5678"`, build: unary(mask), conceals: true,
	}, {
		signature: "sha256(text string) string", about: "The SHA-256 hash of its UTF-8, as 64 hex digits.",
		example: `sha256("abc")[:8]`, result: `"ba7816bf"`, build: unary(hash), conceals: true,
	},
}

func upper(e *Env, v record.Value) (record.Value, *fault) {
	return changeCase(e, v.Text(), 'a', unicode.ToUpper), nil
}

func lower(e *Env, v record.Value) (record.Value, *fault) {
	return changeCase(e, v.Text(), 'A', unicode.ToLower), nil
}

// changeCase flips the 26 letters from first, and leaves the rest of Unicode to change.
func changeCase(e *Env, text string, first byte, change func(rune) rune) record.Value {
	changed, ok := e.text(len(text))
	if !ok {
		return null
	}
	for i := range changed {
		c := text[i]
		if c >= utf8.RuneSelf {
			rest := append(e.scratch[:0], changed[:i]...)
			for _, r := range text[i:] {
				rest = utf8.AppendRune(rest, change(r))
			}
			return e.keep(rest)
		}
		if c-first < 26 {
			c ^= 'a' - 'A'
		}
		changed[i] = c
	}
	return record.Borrow(changed)
}

func trimming(space func(string) string, characters func(text, set string) string) builder {
	return func(c *call) term {
		if len(c.args) == 1 {
			return c.unary(func(_ *Env, v record.Value) (record.Value, *fault) { return record.NewString(space(v.Text())), nil })
		}
		return c.binary(func(e *Env, v, set record.Value) (record.Value, *fault) {
			// The set is searched for each character that goes.
			if !e.spendTimes(int64(len(v.Text())), len(set.Text())/stepCost) {
				return null, nil
			}
			return record.NewString(characters(v.Text(), set.Text())), nil
		})
	}
}

func partOfText(fn func(text, part string) string) binaryFunc {
	return func(_ *Env, a, b record.Value) (record.Value, *fault) {
		return record.NewString(fn(a.Text(), b.Text())), nil
	}
}

func testText(fn func(text, part string) bool) binaryFunc {
	return func(_ *Env, a, b record.Value) (record.Value, *fault) {
		return record.NewBool(fn(a.Text(), b.Text())), nil
	}
}

func position(find func(text, part string) int) binaryFunc {
	return func(_ *Env, a, b record.Value) (record.Value, *fault) {
		at := find(a.Text(), b.Text())
		if at > 0 {
			at = countCharacters(a.Text()[:at])
		}
		return record.NewInt(int64(at)), nil
	}
}

// atMost is count, cut to a limit unless that is below zero.
func atMost(count int, limit record.Value) int {
	if limit.Int() < 0 {
		return count
	}
	return int(min(int64(count), limit.Int()))
}

func buildReplace(c *call) term {
	return c.orElse(4, record.NewInt(-1)).variadic(func(e *Env, args []record.Value) (record.Value, *fault) {
		text, old, replacement := args[0].Text(), args[1].Text(), args[2].Text()
		count := atMost(strings.Count(text, old), args[3])
		if !e.spendTimes(int64(count), len(replacement)) {
			return null, nil
		}
		out := e.scratch[:0]
		for i := range count {
			at := strings.Index(text, old)
			if old == "" && i > 0 {
				at = offsetOf(text, 1)
			}
			out, text = append(append(out, text[:at]...), replacement...), text[at+len(old):]
		}
		return e.keep(append(out, text...)), nil
	})
}

func splitting(keepSeparator bool) builder {
	split := func(e *Env, v, between, limit record.Value) (record.Value, *fault) {
		text, separator := v.Text(), between.Text()
		count := strings.Count(text, separator) + 1
		if separator == "" {
			count = countCharacters(text)
		}
		parts, ok := e.items(atMost(count, limit))
		if !ok {
			return null, nil
		}
		for i := range parts {
			end, next := len(text), len(text)
			if i < len(parts)-1 {
				end = strings.Index(text, separator)
				if separator == "" {
					end = offsetOf(text, 1)
				}
				if next = end + len(separator); keepSeparator {
					end = next
				}
			}
			parts[i], text = record.NewString(text[:end]), text[next:]
		}
		return record.NewList(parts), nil
	}
	return func(c *call) term {
		return c.orElse(3, record.NewInt(-1)).returning(record.ListOf(record.Type{Kind: record.String})).ternary(split)
	}
}

func belowZero(count record.Value) *fault {
	return &fault{value: count, problem: "is below zero", remedy: "give a count of 0 or more, as in max(n, 0)"}
}

// appendTimes adds text count times, if the budget allows.
func appendTimes(e *Env, out []byte, text string, count int64) []byte {
	if text != "" && count > 0 && e.spendTimes(count, len(text)) {
		for range count {
			out = append(out, text...)
		}
	}
	return out
}

func repeat(e *Env, v, times record.Value) (record.Value, *fault) {
	if times.Int() < 0 {
		return null, belowZero(times)
	}
	return e.keep(appendTimes(e, e.scratch[:0], v.Text(), times.Int())), nil
}

func padding(left bool) builder {
	pad := func(e *Env, v, width, pad record.Value) (record.Value, *fault) {
		if countCharacters(pad.Text()) != 1 {
			return null, &fault{value: pad, problem: "is not one character", remedy: `pad with one, such as "0"`}
		}
		missing := max(width.Int(), 0) - int64(countCharacters(v.Text()))
		if left {
			return e.keep(append(appendTimes(e, e.scratch[:0], pad.Text(), missing), v.Text()...)), nil
		}
		return e.keep(appendTimes(e, append(e.scratch[:0], v.Text()...), pad.Text(), missing)), nil
	}
	return func(c *call) term { return c.orElse(3, record.NewString(" ")).ternary(pad) }
}

func mask(e *Env, v record.Value) (record.Value, *fault) {
	const shown, stars = 4, "********************************"
	text := v.Text()
	hidden, tail := countCharacters(text), ""
	switch {
	case hidden <= shown: // a PIN would be shown whole
	case hidden == len(text):
		hidden, tail = hidden-shown, text[hidden-shown:]
	default:
		hidden, tail = hidden-shown, text[offsetOf(text, hidden-shown):]
	}
	masked, ok := e.text(hidden + len(tail))
	if !ok {
		return null, nil
	}
	for done := 0; done < hidden; {
		done += copy(masked[done:hidden], stars)
	}
	copy(masked[hidden:], tail)
	return record.Borrow(masked), nil
}

func hash(e *Env, v record.Value) (record.Value, *fault) {
	sum := sha256.Sum256([]byte(v.Text()))
	return e.keep(hex.AppendEncode(e.scratch[:0], sum[:])), nil
}
