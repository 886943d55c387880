package definition

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	indentedTab = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
)

// explainSyntax adds the likely cause to the parser's error, which is only text.
func explainSyntax(file string, content []byte, err error) error {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, problem := parts[1], parts[2]
	remedy := `a value with ": ", " #" or a leading symbol needs quotes around it`
	if strings.Contains(problem, "expected") || strings.Contains(problem, "not allowed") {
		remedy = "check the indentation and brackets from there on; " + remedy
	}
	if tab := indentedTab.FindIndex(content); tab != nil && (strings.Contains(problem, "tab") || strings.Contains(problem, "cannot start")) {
		remedy = fmt.Sprintf("line %d is indented with a tab; use spaces", 1+bytes.Count(content[:tab[0]], []byte("\n")))
	}
	return fmt.Errorf("%s: %s (%s)", strings.TrimSuffix(file+":"+line, ":"), problem, remedy)
}

// position is a line and a column, as the parser counts them.
type position struct{ line, column int }

// findBangs places each !. The parser drops one that stands alone before a
// value, and leaves no trace of it but the node's position.
func findBangs(content []byte) map[position]bool {
	bangs, at := map[position]bool{}, position{1, 1}
	for _, r := range strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n") {
		if r == '!' {
			bangs[at] = true
		}
		if at.column++; strings.ContainsRune("\n\r\u0085\u2028\u2029", r) {
			at = position{at.line + 1, 1}
		}
	}
	return bangs
}

// misread says so if YAML has made something else of a value than its author meant.
func (d *decoder) misread(node *yaml.Node) error {
	plain := node.Kind == yaml.ScalarNode && node.Style == 0
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		return fmt.Errorf("YAML reads %s as a tag; put the whole value in quotes", node.Tag)
	case d.bangs[position{node.Line, node.Column}]:
		return errors.New("YAML drops the ! before this value; put the whole value in quotes, or write not")
	case plain && node.Value == "":
		return errors.New("has no value; give it one, or remove it")
	case plain && node.LineComment != "" && isUnclosed(node.Value):
		return errors.New("YAML reads the rest of the line from # as a comment; put the whole value in quotes")
	}
	return nil
}

// misreadPair is misread for a key with its value.
func misreadPair(parent, key, value *yaml.Node) error {
	switch {
	case key.Tag == "!!merge":
		return errors.New("keys can't be merged; write them out, or give the alias as the whole value")
	case parent.Style&yaml.FlowStyle != 0 && value.Style == 0 && isUnclosed(value.Value):
		return errors.New("between { and }, YAML ends a value at a comma; put the whole value in quotes")
	}
	return nil
}

// isUnclosed reports whether text stops within brackets or quotes.
func isUnclosed(text string) bool {
	open, quote := 0, rune(0)
	for escaped := false; text != ""; text = text[1:] {
		switch c := rune(text[0]); {
		case escaped || c == '\\':
			escaped = !escaped
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"', c == '\'' && open > 0: // elsewhere it may be an apostrophe
			quote = c
		case c == '(':
			open++
		case c == ')':
			open--
		}
	}
	return open > 0 || quote != 0
}
