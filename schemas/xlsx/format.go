package xlsx

import (
	"regexp"
	"strings"
)

// meaning is what a number format says that a number is.
type meaning uint8

const (
	plainNumber meaning = iota
	calendarDay
	clockTime
	dayAndTime
	duration
)

// numberFormat is as much of a format as bears on a value.
type numberFormat struct {
	meaning meaning
	mask    string // of a code, such as 00000 or 000-00-0000
}

// builtInFormat knows the formats that a file names by number alone, with those of East Asia and Thailand.
func builtInFormat(id int) numberFormat {
	within := func(from, to int) bool { return id >= from && id <= to }
	switch {
	case id == 22, id == 77:
		return numberFormat{meaning: dayAndTime}
	case id == 46, id == 79:
		return numberFormat{meaning: duration}
	case within(18, 21), within(32, 33), within(45, 47), within(75, 80):
		return numberFormat{meaning: clockTime}
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return numberFormat{meaning: calendarDay}
	}
	return numberFormat{}
}

var (
	// formatToken matches what must not be taken letter by letter: literals, padding, brackets and words.
	formatToken = regexp.MustCompile(`(?s)"[^"]*"|[\\_*].|\[[^\]]*\]|general|standard|am/pm|a/p|s[.,]0+`)
	elapsed     = regexp.MustCompile(`^\[(h+|m+|s+)\]$`)
	codeMask    = regexp.MustCompile(`^0[0 -]*0$`)
	unquoter    = strings.NewReplacer(`\`, "", `"`, "")
)

func parseFormat(code string) numberFormat {
	first, _, _ := strings.Cut(code, ";")
	if mask := unquoter.Replace(first); codeMask.MatchString(mask) && strings.Count(mask, "0") == strings.Count(formatToken.ReplaceAllString(first, ""), "0") {
		return numberFormat{mask: mask}
	}
	letters := formatToken.ReplaceAllStringFunc(strings.ToLower(code), func(token string) string {
		switch {
		case elapsed.MatchString(token):
			return "\x00"
		case token == "general", token == "standard":
			return "#"
		case token[0] == 's':
			return "s"
		}
		return ""
	})
	letters, _, _ = strings.Cut(letters, ";")
	clock := strings.ContainsAny(letters, "hs")
	switch day := strings.ContainsAny(letters, "yd") || !clock && strings.Contains(letters, "m"); {
	case strings.Contains(letters, "\x00"):
		return numberFormat{meaning: duration}
	case strings.ContainsAny(letters, "0#?"): // letters beside digits are a unit, as in 0.00 USD
	case day && clock:
		return numberFormat{meaning: dayAndTime}
	case day:
		return numberFormat{meaning: calendarDay}
	case clock:
		return numberFormat{meaning: clockTime}
	}
	return numberFormat{}
}

// appendCode adds a number's text as a code's mask shows it, or as it is where it is no code.
func (f numberFormat) appendCode(dst []byte, number string) []byte {
	missing := strings.Count(f.mask, "0") - len(number)
	if f.mask == "" || strings.ContainsAny(number, "-.") {
		return append(dst, number...)
	}
	if missing < 0 {
		dst, number, missing = append(dst, number[:-missing]...), number[-missing:], 0
	}
	for _, c := range []byte(f.mask) {
		if c == '0' && missing > 0 {
			missing--
		} else if c == '0' {
			c, number = number[0], number[1:]
		}
		dst = append(dst, c)
	}
	return dst
}

var directives = map[string]string{
	"Y": "yyyy", "y": "yy", "m": "mm", "-m": "m", "b": "mmm", "B": "mmmm", "d": "dd", "-d": "d", "e": "d", "a": "ddd", "A": "dddd",
	"H": "hh", "-H": "h", "I": "hh", "-I": "h", "p": "AM/PM", "M": "mm", "S": "ss",
	"F": `yyyy\-mm\-dd`, "T": `hh\:mm\:ss`, "R": `hh\:mm`, "D": `mm\/dd\/yy`,
}

var strftimeToken = regexp.MustCompile(`(?s)%-?.|.`)

// formatLike is the number format that shows what a strftime format does, or empty if there is none.
func formatLike(strftime string) string {
	var code strings.Builder
	for _, token := range strftimeToken.FindAllString(strftime, -1) {
		directive, isDirective := strings.CutPrefix(token, "%")
		switch {
		case isDirective && directives[directive] == "", token < " ":
			return ""
		case isDirective:
			code.WriteString(directives[directive])
		default:
			code.WriteString(`\` + token)
		}
	}
	return code.String()
}
