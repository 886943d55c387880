package infer

import (
	"strings"
	"testing"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// draft also checks that the draft loads, and reads its own sample without an error.
func draft(t testing.TB, format, sample string, order Order) (Draft, error) {
	t.Helper()
	bare, _ := formats.Bare(format)
	file := runctx.File{Name: "sample"}
	d, err := From(t.Context(), bare, strings.NewReader(sample), file, Options{Ask: func(_, _ string) Order { return order }})
	if err != nil {
		return d, err
	}
	if _, err := flow.Validate(t.Context(), load(t, d), strings.NewReader(sample), file, func(fault *record.Error) error { return fault }); err != nil {
		t.Fatalf("%v with:\n%s", err, d.Text)
	}
	return d, nil
}

func load(t testing.TB, d Draft) schemas.Schema {
	t.Helper()
	catalog, err := flow.NewCatalog(flow.Texts{Schemas: map[string]flow.Text{"draft": {File: "draft", Content: d.Text}}})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, d.Text)
	}
	schema, _ := catalog.Schema("draft")
	return schema
}

func TestColumnsOfText(t *testing.T) {
	for _, c := range []struct{ title, values, want string }{
		{"n", "1|-20|", "n: int"},
		{"n", "7|00042", "n: string"},
		{"n", "+4930123|+4930124", "n: string"},
		{"Customer ID", "7|8", "customer_id: string"},
		{"n", "123456789012345678901234|1", "n: string"},
		{"amount", "5|6", "amount: decimal"},
		{"n", "1.50|(2.25)|1,234.00", "n: {type: decimal, scale: 2}"},
		{"n", "1.5|2.25|3", "n: decimal"},
		{"n", "1,234|2,500", "QUESTION: Is the mark"},
		{"n", "1,234|2,5", `decimal_mark: ","`},
		{"n", "4111111111111111|5555-5555-5555-4444", "n: {type: string, sensitive: true}"},
		{"CVV", "123|456", "cvv: {type: string, sensitive: true}"},
		{"n", "true|FALSE", "n: bool"},
		{"n", "1|0", "n: int"},
		{"n", "2026-03-04|2026-03-14", "n: date"},
		{"n", "20260304|20260314", "n: int"},
		{"value_date", "20260304|20260314", `value_date: {type: date, format: "%Y%m%d"}`},
		{"n", "03/04/2026|3/14/2026", `n: {type: date, format: "%m/%d/%Y"}`},
		{"n", "03/04/2026|14/03/2026", `n: {type: date, format: "%d/%m/%Y"}`},
		{"n", "03/04/2026|04/05/2026", "QUESTION: Does the day or the month"},
		{"n", "03/04/2026 10:00|04/05/2026 11:00", "QUESTION: Does the day or the month"},
		{"n", "14/03/2026|03/14/2026", "n: string"},
		{"n", "4 Mar 2026|14 Mar 2026", `n: {type: date, format: "%d %b %Y"}`},
		{"n", "2026-03-04T10:00:00Z|2026-03-04 11:00", "n: timestamp"},
		{"n", "10:00|23:59:59", "n: time"},
		{"in", "a|b", `field_in: {type: string, header: "in"}`},
		{"Fee %", "a|b", `fee: {type: string, header: "Fee %"}`},
		{"x: #y", "a|b", `x_y: {type: string, header: "x: #y"}`},
	} {
		sample := "first," + c.title + "\n"
		for value := range strings.SplitSeq(c.values, "|") {
			sample += `a,"` + value + "\"\n"
		}
		d, err := draft(t, "csv", sample, "")
		if err != nil || !strings.Contains(d.Text, c.want) || strings.Contains(d.Text, "QUESTION") != (len(d.Questions) > 0) || strings.Contains(d.Text, "41111") {
			t.Errorf("%s of %s gave %v:\n%swant %s", c.title, c.values, err, d.Text, c.want)
		}
	}
}

func TestAnAnswerSettlesADate(t *testing.T) {
	for order, want := range map[Order]string{DayFirst: "%d/%m/%Y", MonthFirst: "%m/%d/%Y"} {
		if d, err := draft(t, "csv", "a,b\n03/04/2026,x\n", order); err != nil || !strings.Contains(d.Text, want) || d.Questions != nil {
			t.Errorf("%s gave %v:\n%s", order, err, d.Text)
		}
	}
}
