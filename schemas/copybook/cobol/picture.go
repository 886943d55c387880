package cobol

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/chute/chute/record"
)

// Class is what a picture describes.
type Class uint8

// The classes of picture. A floating-point number has no picture, and is a Number.
const (
	Text Class = iota + 1
	Number
	Edited // a number as it is printed
)

// Symbols that stand in an edited picture for some of COBOL's own.
const (
	Credit     = 'c' // CR
	Debit      = 'd' // DB
	FloatStart = 'f' // the first of a run of +, - or $, which holds no digit
	FloatDigit = 'F' // the others
)

// Picture is a PICTURE clause.
type Picture struct {
	Class  Class
	Size   int // in characters
	Digits int // that are stored
	Scale  int // decimal places; below 0 where P stands for zeros on the right
	Signed bool

	// Of an edited picture:
	Symbols  string // one for each position and V, with . as the decimal point
	Floating byte   // +, - or $
	Punched  bool   // it has S, so a digit carries the sign
	Comma    bool   // the point is written as a comma, and the comma as a point
}

var (
	pictureSymbol = regexp.MustCompile(`^(CR|DB|[^()])(?:\((\d{1,9})\))?`)
	plainNumber   = regexp.MustCompile(`^S?(9*V?9*|9+P+V?|V?P+9+)$`)
	editedNumber  = regexp.MustCompile(`^[S+-]?B*\$?(P*V?P*|[fFZ*9B0/,]*[.V]?)[fFZ*9B0/,]*P*V?\$?B*[-+cd]?B*$`)
	badlyFloated  = regexp.MustCompile(`[9Z*.VP].*f|f.*[Z*]|Z.*\*|\*.*Z`)
	europeanLook  = regexp.MustCompile(`\..*[.,]|,[9Z*F]{1,2}[-+cdB]*$`)
	swapMarks     = strings.NewReplacer(".", ",", ",", ".")
)

// longestNumber is more than 38 digits can take, however they are edited.
const longestNumber = 200

func parsePicture(text string, options Options) (p Picture, problem string) {
	var symbols strings.Builder
	for rest := text; rest != ""; {
		match := pictureSymbol.FindStringSubmatch(rest)
		if match == nil {
			return p, "needs a symbol and a number for each bracket, like X(10)"
		}
		count := 1
		if match[2] != "" {
			count, _ = strconv.Atoi(match[2])
		}
		symbol := match[1]
		switch p.Size += count * len(symbol); {
		case count == 0 || p.Size > options.MaxSize:
			return p, fmt.Sprintf("must have from 1 to %d positions; for more, raise the schema's `max_record`", options.MaxSize)
		case symbol == "CR" || symbol == "DB":
			symbol = strings.ToLower(symbol[:1])
		case strings.Contains("NGU", symbol):
			return p, "is not supported; " + remedyWideText
		case symbol == "E":
			return p, "is not supported; read a number with an exponent as PIC X, and give it the `type` decimal under `fields`"
		case !strings.Contains("XA9SVPZ*+-$.,B0/", symbol):
			return p, "has " + symbol + ", which is no symbol of a picture"
		}
		symbols.WriteString(strings.Repeat(symbol, min(count, longestNumber)))
		rest = rest[len(match[0]):]
	}
	return p, p.classify(symbols.String(), options.DecimalMark)
}

func (p *Picture) classify(symbols string, mark byte) (problem string) {
	switch {
	case strings.ContainsAny(symbols, "XA") && strings.Trim(symbols, "XA9B0/") == "":
		p.Class = Text
		return ""
	case plainNumber.MatchString(symbols):
		p.Class = Number
	default:
		if problem := p.edit(symbols, mark); problem != "" {
			return problem
		}
		symbols = p.Symbols
	}
	p.Size -= countOf(symbols, "SVP")
	p.Digits, p.Signed = countOf(symbols, digitSymbols), strings.ContainsAny(symbols, "S+-cd") || p.Floating == '+' || p.Floating == '-'
	zeros, firstDigit := countOf(symbols, "P"), strings.IndexAny(symbols, digitSymbols)
	switch point := strings.IndexAny(symbols, ".V"); {
	case p.Digits == 0 || p.Digits+zeros > record.MaxDigits || p.Size >= longestNumber:
		return fmt.Sprintf("must have from 1 to %d digits", record.MaxDigits)
	case zeros > 0 && strings.IndexByte(symbols, 'P') < firstDigit:
		p.Scale = zeros + p.Digits
	case zeros > 0:
		p.Scale = -zeros
	case point >= 0:
		p.Scale = countOf(symbols[point:], digitSymbols)
	}
	p.Symbols = strings.NewReplacer("S", "", "P", "").Replace(p.Symbols)
	return ""
}

const digitSymbols = "9Z*F"

func (p *Picture) edit(symbols string, mark byte) (problem string) {
	if p.Class, p.Comma = Edited, mark == ','; p.Comma {
		symbols = swapMarks.Replace(symbols)
	}
	for _, floating := range []string{"+", "-", "$"} {
		if strings.Count(symbols, floating) > 1 && p.Floating == 0 {
			p.Floating = floating[0]
			symbols = strings.ReplaceAll(strings.Replace(symbols, floating, string(FloatStart), 1), floating, string(FloatDigit))
		}
	}
	p.Symbols, p.Punched = symbols, strings.HasPrefix(symbols, "S")
	signs := countOf(symbols, "S+-cd")
	if p.Floating == '+' || p.Floating == '-' {
		signs++
	}
	switch {
	case mark == 0 && europeanLook.MatchString(symbols):
		return "seems to have a comma as its decimal point; set the schema's `decimal_mark` to \",\", or to \".\" if it has not"
	case !editedNumber.MatchString(symbols) || badlyFloated.MatchString(symbols) || signs > 1 || strings.Contains(symbols, "P") && strings.Contains(symbols, "."),
		p.Punched && strings.Trim(symbols, "S9.") != "":
		return "is neither text nor a number; correct it, or write PIC X of the same length"
	}
	return ""
}

func countOf(symbols, wanted string) (n int) {
	for _, symbol := range wanted {
		n += strings.Count(symbols, string(symbol))
	}
	return n
}
