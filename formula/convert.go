package formula

import (
	"encoding/base64"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/record"
)

var conversionFunctions = []function{
	{
		signature: "string(value scalar) string", about: "As text: a number with all its places, a date in ISO 8601.",
		example: `string(12.50)`, result: `"12.50"`, build: unary(toString),
	}, {
		signature: "int(value scalar) int", about: "Text or a number as an int; 1 or 0 for a bool. A fraction is an error, so round it first.",
		example: `int("0042")`, result: `42`, build: toNumber(toInt),
	}, {
		signature: "decimal(value scalar) decimal", about: "Text or a number as a decimal. Text has a point, and no exponent or separators of thousands.",
		example: `decimal("-12.50")`, result: `-12.50`,
		build: toNumber(func(v record.Value) (record.Value, *fault) { return v.Decimal(), nil }),
	}, {
		signature: "bool(value scalar) bool", about: "From true, t, yes, y or 1, and false, f, no, n or 0, in any case. Anything else is an error.",
		example: `bool("Y")`, result: `true`, build: func(c *call) term { return c.need(convertible).unary(toBool) },
	}, {
		signature: "type(value any) string", about: "The name of the value's type, as a schema spells it, or `\"nil\"`.",
		example: `type(1.5)`, result: `"decimal"`, build: buildType, shallow: true,
	}, {
		signature: "toJSON(value any) string", about: "As JSON, on one line.",
		example: `toJSON({a: [1.50, nil]})`, result: `"{\"a\":[1.50,null]}"`, build: buildToJSON,
	}, {
		signature: "toBase64(text string) string", about: "Its UTF-8 in Base64.",
		example: `toBase64("chute")`, result: `"Y2h1dGU="`, build: unary(toBase64),
	}, {
		signature: "fromBase64(text string) string", about: "The reverse. What it holds must be UTF-8.",
		example: `fromBase64("Y2h1dGU=")`, result: `"chute"`, build: unary(fromBase64),
	},
}

var convertible = want{1<<record.String | numbers | 1<<record.Bool, record.Any, "text, a number or a bool", "for a date, use year(), daysBetween() or formatDate()"}

func toString(e *Env, v record.Value) (record.Value, *fault) {
	if v.Kind() == record.String {
		return v, nil
	}
	return e.keep(v.Append(e.scratch[:0])), nil
}

// toNumber reads text as a number, and then finishes it. Blank text is null, as an empty cell is.
func toNumber(finish func(record.Value) (record.Value, *fault)) builder {
	convert := func(v record.Value, pointGroups bool) (record.Value, *fault) {
		if v.Kind() == record.Bool {
			v = record.NewInt(v.Int())
		}
		if v.Kind() != record.String {
			return finish(v)
		}
		text := strings.TrimSpace(v.Text())
		number, err := record.ParseDecimal(text)
		switch {
		case text == "":
			return null, nil
		case errors.Is(err, record.ErrOverflow):
			return null, &fault{value: v, problem: "has more than 38 digits", remedy: "keep it as text"}
		case err != nil:
			return null, &fault{value: v, problem: "is not a number", remedy: "correct it, or remove separators and symbols with replace() first"}
		case pointGroups && mayBeThousands.MatchString(text):
			return null, &fault{
				value: v, problem: "can be read two ways, as its mark may set off thousands or decimals",
				remedy: "in the schema that reads the file, give the field a number's `type`, and set `decimal_mark`",
			}
		}
		return finish(number)
	}
	return func(c *call) term {
		mark := c.args[0].typ.Mark
		pointGroups := mark != 0 && mark != '.'
		return c.need(convertible).unary(func(_ *Env, v record.Value) (record.Value, *fault) { return convert(v, pointGroups) })
	}
}

var mayBeThousands = regexp.MustCompile(`^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$`)

// markAfter is the Mark of a text function's result. It is the first argument's,
// unless the formula deals with points or commas itself, as replace(x, ",", ".") does.
func markAfter(args []term) byte {
	for _, arg := range args[1:] {
		if text, _ := arg.constantText(); strings.ContainsAny(text, ".,") {
			return 0
		}
	}
	return args[0].typ.Mark
}

var truths = map[string]bool{"true": true, "t": true, "yes": true, "y": true, "1": true, "false": false, "f": false, "no": false, "n": false, "0": false}

func toBool(e *Env, v record.Value) (record.Value, *fault) {
	plain := v
	if v.Kind().IsNumber() {
		plain = v.Trimmed(0)
	}
	plain, _ = toString(e, plain)
	plain, _ = lower(e, record.NewString(strings.TrimSpace(plain.Text())))
	truth, ok := truths[plain.Text()]
	switch {
	case plain.Text() == "":
		return null, nil
	case !ok:
		return null, &fault{value: v, problem: "is neither true nor false", remedy: `correct it, or compare it with what means true, as in x == "J"`}
	}
	return record.NewBool(truth), nil
}

func buildType(c *call) term {
	x := c.args[0]
	return c.term(func(e *Env) record.Value {
		switch v := x.eval(e); {
		case v.IsNull():
			return record.NewString("nil")
		case x.typ.Kind == record.Any:
			return record.NewString(v.Kind().String())
		}
		return record.NewString(x.typ.Kind.String())
	})
}

func toBase64(e *Env, v record.Value) (record.Value, *fault) {
	return e.keep(base64.StdEncoding.AppendEncode(e.scratch[:0], []byte(v.Text()))), nil
}

func fromBase64(e *Env, v record.Value) (record.Value, *fault) {
	plain, err := base64.StdEncoding.AppendDecode(e.scratch[:0], []byte(v.Text()))
	if err != nil || !utf8.Valid(plain) {
		return null, &fault{value: v, problem: "is not text in Base64", remedy: "correct it, or pass it on as it is"}
	}
	return e.keep(plain), nil
}
