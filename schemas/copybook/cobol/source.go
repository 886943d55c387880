package cobol

import (
	"regexp"
	"strings"
	"unicode"
)

// A punched card's columns, from 0. Before the indicator and from the margin
// on are sequence numbers and tags, which are no part of the code.
const (
	indicator = 6
	margin    = 72
	cardWidth = 80
	tabWidth  = 8
)

// line is the code on one line of the source.
type line struct {
	number    int
	code      string
	continues bool // it goes on with the last word or literal of the line before
}

var (
	lineEnds   = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u00a0", " ", "\f", " ", "\x1a", "", "\uFEFF", "")
	entryStart = regexp.MustCompile(`^ *\d\d? +([\pL:][^ .]*|\d[^ .]*\pL[^ .]*)`)
	listing    = regexp.MustCompile(`(?i)^ *((EJECT|SKIP[123]) *\.?|TITLE +['"].*|>> *SOURCE .*) *$`)
)

// codeLines drops comments and whatever is outside the code's columns. A
// copybook whose first entry begins left of them has no such columns.
func codeLines(source string) (lines []line, m *Mistake) {
	if strings.ContainsRune(source, 0) || strings.Contains(source, "@@@@@@") && !strings.Contains(source, " ") {
		return nil, mistake(0, "the copybook is not plain text; save it as UTF-8, not as UTF-16 or EBCDIC")
	}
	free := false
	for i, text := range strings.Split(lineEnds.Replace(source), "\n") {
		card := expandTabs(text)
		text = string(card)
		l, body := line{number: i + 1, code: text}, strings.TrimLeft(text, " ")
		indent := len(text) - len(body)
		unnumbered := indent < indicator && beginsEntry(text)
		free = free || len(lines) == 0 && unnumbered
		switch {
		case listing.MatchString(text):
			continue
		case free || unnumbered:
		case strings.HasPrefix(body, "*") && !strings.HasPrefix(body, "*>") && len(lines) > 0 && len(card) > indicator &&
			card[indicator] == ' ' && indent < indicator && beginsEntry(string(card[indicator:])):
			return nil, mistake(l.number, "a * before column 7 makes no comment for a compiler; move it to column 7, or remove it")
		case isComment(body) && indent <= indicator, len(card) <= indicator:
			continue
		case card[indicator] == '/', unicode.ToUpper(card[indicator]) == 'D' && (len(card) == indicator+1 || card[indicator+1] == ' '):
			continue
		case card[indicator] == '-':
			l.code, l.continues = withinMargin(card, indicator+1), true
		default:
			l.code = withinMargin(card, indicator)
		}
		// Only a picture can begin with a star.
		afterPicture := len(lines) > 0 && endsWithPicture(lines[len(lines)-1].code) && strings.HasPrefix(l.code, " ")
		if l.code = strings.TrimSpace(l.code); l.code != "" && (!isComment(l.code) || afterPicture) && !listing.MatchString(l.code) {
			lines = append(lines, l)
		}
	}
	return lines, nil
}

func isComment(code string) bool { return strings.HasPrefix(code, "*") }

// beginsEntry tells a level number from a sequence number, after which a clause can begin in the code's columns.
func beginsEntry(text string) bool {
	at := entryStart.FindStringSubmatchIndex(text)
	return at != nil && (at[2] <= indicator || !isKeyword(strings.ToUpper(text[at[2]:at[3]])))
}

func endsWithPicture(code string) bool {
	code = " " + strings.TrimSuffix(strings.ToUpper(code), " IS")
	return strings.HasSuffix(code, " PIC") || strings.HasSuffix(code, " PICTURE")
}

func expandTabs(text string) (card []rune) {
	for _, r := range strings.TrimRight(text, " \t") {
		if r != '\t' {
			card = append(card, r)
			continue
		}
		for card = append(card, ' '); len(card)%tabWidth != 0; {
			card = append(card, ' ')
		}
	}
	return card
}

// withinMargin cuts off columns 73 to 80, unless the code plainly runs on into
// them, as it does where an editor has put in tabs or moved the lines.
func withinMargin(card []rune, from int) string {
	if len(card) <= margin {
		return string(card[from:])
	}
	code, rest := string(card[from:margin]), strings.TrimSpace(string(card[margin:]))
	ended, joined := strings.HasSuffix(strings.TrimSpace(code), "."), card[margin-1] != ' ' && card[margin] != ' '
	word, _, _ := strings.Cut(rest, " ")
	if strings.HasSuffix(rest, ".") && (joined || !ended) ||
		!ended && (len(card) > cardWidth || isKeyword(strings.ToUpper(word)) || joined && len(card) < cardWidth) {
		return string(card[from:])
	}
	return code
}

// token is a word, a literal in quotes, or the period that ends an entry.
type token struct {
	text    string
	line    int
	literal bool
}

func tokenize(source string) (tokens []token, _ *Mistake) {
	lines, m := codeLines(source)
	if m != nil {
		return nil, m
	}
	for len(lines) > 0 {
		first := lines[0]
		var code strings.Builder
		code.WriteString(first.code)
		for lines = lines[1:]; len(lines) > 0 && lines[0].continues; lines = lines[1:] {
			more := lines[0].code
			if isQuote(more[0]) { // it opens a literal again that was never closed
				more = more[1:]
			}
			code.WriteString(more)
		}
		if tokens, m = appendTokens(tokens, code.String(), first.number); m != nil {
			return nil, m
		}
	}
	return tokens, nil
}

func isQuote(c byte) bool { return c == '\'' || c == '"' }

func appendTokens(tokens []token, code string, number int) ([]token, *Mistake) {
	for {
		if code = strings.TrimLeft(code, " "); code == "" || strings.HasPrefix(code, "*>") {
			return tokens, nil
		}
		end := strings.IndexAny(code, ` '"`)
		if end < 0 {
			end = len(code)
		} else if isQuote(code[end]) {
			length := strings.IndexByte(code[end+1:], code[end])
			if length < 0 {
				return nil, mistake(number, "a literal has no closing quote; close it, or continue it with - in column 7 of the next line")
			}
			if end > 2 { // more than the X of X'00'
				tokens = append(tokens, token{text: code[:end], line: number})
			}
			tokens, code = append(tokens, token{text: "a literal", line: number, literal: true}), code[end+length+2:]
			continue
		}
		word, ends := strings.CutSuffix(code[:end], ".")
		if !ends {
			word = strings.TrimRight(word, ",;")
		}
		if code = code[end:]; word != "" {
			tokens = append(tokens, token{text: word, line: number})
		}
		if ends {
			tokens = append(tokens, token{text: ".", line: number})
		}
	}
}
