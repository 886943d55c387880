package infer

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/chute/chute/record"
)

// What a field's name says of it. Names are in snake case by now.
var (
	namedCode      = regexp.MustCompile(`(^|_)(id|no|nr|num|number|code|zip|postcode|phone|fax|account|acct|iban|ref|reference|sku|ssn)$`)
	namedDate      = regexp.MustCompile(`(^|_)(date|dt|day|on|dob)(_|$)`)
	namedMoney     = regexp.MustCompile(`(^|_)(amount|amt|price|total|fee|balance|cost|rate|freight)$`)
	namedSensitive = regexp.MustCompile(`(^|_)(pan|cv[vc]2?|pin|ssn|passw(or)?d|secret|(card|cc)_?(no|nr|num|number))(_|$)`)
)

// longestCount is the most digits that a whole number has before it is more likely a code.
const longestCount = 11

// verdict is a column's keys in the draft.
type verdict struct {
	kind, format string
	scale        int
	sensitive    bool
	comment      string
	question     string
}

// decimalMark is the mark that the sample's numbers prove, or empty.
func decimalMark(columns []*column) string {
	proves := func(mark, other string) bool {
		return slices.ContainsFunc(columns, func(c *column) bool { return c.isText() && c.fitsMark(mark) && !c.fitsMark(other) })
	}
	switch point, comma := proves(".", ","), proves(",", "."); {
	case point == comma:
		return ""
	case point:
		return "."
	}
	return ","
}

func (d *drafter) decide(c *column) verdict {
	name := snakeCase(c.title)
	v := verdict{kind: "string", sensitive: c.cards*2 > c.filled || c.secret}
	switch {
	case v.sensitive:
		v.comment = "looks like a card number or a secret"
		return v
	case c.given.Kind == record.Group || c.given.Kind == record.List:
		v.comment = "taken as JSON text"
		return v
	case c.filled == 0:
		v.comment = "always empty in the sample"
		return v
	case c.isText():
		d.decideText(c, name, &v)
	case !slices.ContainsFunc(c.kinds, func(k record.Kind) bool { return !k.IsNumber() }):
		if v.kind = "int"; c.notWhole || c.longest > 18 || namedMoney.MatchString(name) {
			v.kind = "decimal"
		}
	case len(c.kinds) == 1:
		v.kind = c.kinds[0].String()
	case len(c.kinds) == 2 && slices.Contains(c.kinds, record.Date) && slices.Contains(c.kinds, record.Timestamp):
		v.kind = "timestamp"
	default:
		v.comment = fmt.Sprintf("mixes the types %v; ", c.kinds)
	}
	if v.comment += "like " + record.Show(c.example, false); c.empty > 0 {
		v.comment += "; sometimes empty"
	}
	return v
}

func (d *drafter) decideText(c *column, name string, v *verdict) {
	digits := !c.notWhole
	number := c.fitsMark(d.mark)
	// Digits are a date only where the name agrees, as 20260314 could count anything.
	date := func(k *candidate) bool {
		return k.kind != "int" && k.kind != "decimal" && k.kind != "bool" && (!digits && !number || k.compact() && namedDate.MatchString(name))
	}
	switch {
	case c.fitting(date) != nil:
		d.decideDate(c, date, v)
	case digits && (c.leadingZero || c.longest > longestCount && !namedMoney.MatchString(name) || namedCode.MatchString(name)):
		v.comment = "a code, so its zeros are kept; "
	case digits && !namedMoney.MatchString(name) && c.fitting(func(k *candidate) bool { return k.kind == "int" }) != nil:
		v.kind = "int"
	case number && !namedCode.MatchString(name):
		if v.kind = "decimal"; len(c.scales) == 1 && c.filled > 1 && c.fitsMark("") {
			v.scale = c.scales[0]
		}
	case c.fitsMark(".") && c.fitsMark(",") && !namedCode.MatchString(name):
		v.question = fmt.Sprintf(`Is the mark in %s a decimal mark, or does it group thousands? Set the schema's decimal_mark to "." or ",", and make this a decimal.`,
			record.Show(c.example, false))
	case c.fitting(func(k *candidate) bool { return k.kind == "bool" }) != nil && (len(c.example) > 1 || c.filled > 3):
		v.kind = "bool"
	}
}

func (d *drafter) decideDate(c *column, allowed func(*candidate) bool, v *verdict) {
	chosen := c.fitting(allowed)
	day := c.fitting(func(k *candidate) bool { return allowed(k) && k.dayFirst() })
	month := c.fitting(func(k *candidate) bool { return allowed(k) && k.monthFirst() })
	if day != nil && month != nil && (chosen == day || chosen == month) {
		switch d.order(c) {
		case DayFirst:
			chosen = day
		case MonthFirst:
			chosen = month
		default:
			v.question = fmt.Sprintf("Does the day or the month come first in %s? It is text until you choose {type: %s, format: %q} or {type: %[2]s, format: %[4]q}.",
				record.Show(c.example, false), day.kind, day.format, month.format)
			return
		}
	}
	v.kind, v.format = chosen.kind, chosen.format
}
