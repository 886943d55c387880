package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
)

// printPairs shows how fields were paired.
func (a *app) printPairs(paired automap.Result) {
	t := a.out.table(0)
	t.row("TARGET", "SOURCE", "WHY")
	for _, pair := range paired.Pairs {
		why := cmp.Or(pair.Why, "unmatched, so left empty")
		if pair.Doubt != "" {
			why = "in doubt: " + pair.Doubt
		}
		t.row(pair.Target, cmp.Or(pair.Source, "-"), why)
	}
	for _, name := range paired.Unused {
		t.row("-", name, "unmatched, so left out")
	}
	t.Flush()
}

// mentionPairs tells what a conversion did that its user may not have foreseen.
func (a *app) mentionPairs(paired automap.Result, method automap.Method) {
	var guessed []string
	for _, pair := range paired.Pairs {
		if method == automap.Recommended && pair.Source != "" && pair.Source != pair.Target {
			guessed = append(guessed, pair.Target+" from "+pair.Source)
		}
	}
	for _, note := range []struct {
		what  string
		names []string
	}{{"Paired", guessed}, {"Left empty", paired.Unfilled()}, {"Left out", paired.Unused}} {
		if len(note.names) > 0 {
			fmt.Fprintf(a.errOut, "%s: %s\n", note.what, record.Safe(strings.Join(note.names, ", ")))
		}
	}
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// printMapping prints the pairs as a mapping to keep. A pair in doubt is left null, for a person to fill in.
func (a *app) printMapping(paired automap.Result, toTable bool) {
	fmt.Fprintln(a.out, "steps:\n  - map:")
	for _, pair := range paired.Pairs {
		target, source, why := pair.Target, pair.Source, pair.Why
		if !plainName.MatchString(target) {
			target = strconv.Quote(target)
		}
		switch {
		case pair.Doubt != "":
			source, why = "nil", "DECIDE: "+pair.Doubt
		case source == "" && toTable: // nil would overwrite the column's default
			target, source, why = "# "+target, "nil", "unmatched"
		case source == "":
			source, why = "nil", "unmatched"
		case !formula.IsPlainName(source):
			source = strconv.Quote("$env[" + strconv.Quote(source) + "]")
		}
		fmt.Fprintf(a.out, "      %s: %s  # %s\n", target, source, record.Printable(why))
	}
	if len(paired.Unused) > 0 {
		fmt.Fprintf(a.out, "# Left out: %s\n", record.Printable(strings.Join(paired.Unused, ", ")))
	}
}

// printStamps shows what a write strategy says of the first records.
func (a *app) printStamps(indent int, stamps []flow.Stamp) {
	t := a.out.table(indent)
	for _, stamp := range stamps {
		t.row(fmt.Sprint("record ", stamp.Record), stamp.Action, stamp.Message)
	}
	t.Flush()
}

// printPreview shows what a conversion would write.
func (a *app) printPreview(d *flow.Delivery) {
	a.out.line("%d read, %d filtered, %d rejected, %d to write", d.Read, d.Filtered, d.Rejected, d.Written)
	a.printStamps(0, d.Stamps)
	text, exact := d.PreviewDocument()
	if !exact {
		a.out.line(inexactPreview)
	}
	a.out.indented(0, text)
}

const inexactPreview = "The target is not plain text or can't hold masked values, so the records are shown as JSON."
