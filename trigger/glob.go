package trigger

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// glob is a valid pattern in lower case, with no {a,b} left in it.
type glob string

const anything glob = "**/*"

var (
	// globToken is an escaped character, a class or one character.
	globToken = regexp.MustCompile(`(?s)\\.|\[(?:\\.|[^\]\\])+\]|.`)
	globMeta  = regexp.MustCompile(`[\\*?\[\]{}]`)
)

func parseGlobs(pattern string) ([]glob, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf(`%q is not a pattern; close each [ and {, or put \ before it`, pattern)
	}
	var globs []glob
	for _, one := range expandBraces(globToken.FindAllString(strings.ToLower(pattern), -1)) {
		if one = strings.TrimPrefix(one, "./"); path.IsAbs(one) || path.Clean(one) != one || strings.HasPrefix(one, "../") {
			return nil, fmt.Errorf(`%q must describe files below the trigger's folder, like "*.csv" or "**/*.csv"`, pattern)
		}
		if isPassedOver(one) {
			return nil, fmt.Errorf("%q matches only hidden or temporary names, which are never taken; have such files renamed when they are whole", pattern)
		}
		if path.Base(one) == "**" {
			one += "/*"
		}
		globs = append(globs, glob(one))
	}
	return globs, nil
}

// expandBraces spells out the alternatives of a valid pattern.
func expandBraces(tokens []string) []string {
	open := slices.Index(tokens, "{")
	if open < 0 {
		return []string{strings.Join(tokens, "")}
	}
	var choices [][]string
	end := open
	for depth, start := 1, open+1; depth > 0 && end+1 < len(tokens); {
		end++
		switch tokens[end] {
		case "{":
			depth++
		case "}":
			depth--
		}
		if depth == 0 || depth == 1 && tokens[end] == "," {
			choices, start = append(choices, tokens[start:end]), end+1
		}
	}
	var all []string
	for _, choice := range choices {
		all = append(all, expandBraces(slices.Concat(tokens[:open], choice, tokens[end+1:]))...)
	}
	return all
}

func literal(text string) string { return globMeta.ReplaceAllString(text, `\$0`) }

func (g glob) matches(lower string) bool {
	// The library lets a class such as [^a] stand for a slash.
	return doublestar.MatchUnvalidated(string(g), lower) && (!strings.Contains(string(g), "[") || g.overlaps(glob(literal(lower))))
}

func (g glob) isDeep() bool { return strings.Contains(string(g), "/") }
func (g glob) name() string { return path.Base(string(g)) }

// named is g with another pattern for the file's own name.
func (g glob) named(name string) glob { return glob(path.Join(path.Dir(string(g)), name)) }

// under is g as seen from above dir.
func (g glob) under(dir string) glob {
	return glob(path.Join(literal(strings.ToLower(dir)), string(g)))
}

// overlaps tells whether some path may match both. In doubt it says yes.
func (g glob) overlaps(other glob) bool {
	return canMeet(strings.Split(string(g), "/"), strings.Split(string(other), "/"), "**", func(a, b string) bool {
		return canMeet(globToken.FindAllString(a, -1), globToken.FindAllString(b, -1), "*", tokensMeet)
	})
}

func tokensMeet(a, b string) bool {
	isWild := func(token string) bool { return token == "?" || token[0] == '[' }
	if isWild(b) {
		a, b = b, a
	}
	return isWild(b) || doublestar.MatchUnvalidated(a, strings.TrimPrefix(b, `\`))
}

// canMeet tells whether one sequence fits two patterns, in which star stands
// for any number of items and every other part for one.
func canMeet(a, b []string, star string, meet func(a, b string) bool) bool {
	tried := map[[2]int]bool{}
	var from func(i, j int) bool
	from = func(i, j int) bool {
		if i > len(a) || j > len(b) || tried[[2]int{i, j}] {
			return false
		}
		tried[[2]int{i, j}] = true
		switch {
		case i < len(a) && a[i] == star, j < len(b) && b[j] == star:
			return from(i+1, j) || from(i, j+1)
		case i == len(a) || j == len(b):
			return i == len(a) && j == len(b)
		default:
			return meet(a[i], b[j]) && from(i+1, j+1)
		}
	}
	return from(0, 0)
}
