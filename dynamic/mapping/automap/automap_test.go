package automap

import (
	"encoding/csv"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

// layout reads "a b:int".
func layout(fields string) (l record.Layout) {
	for field := range strings.FieldsSeq(fields) {
		name, typeName, _ := strings.Cut(field, ":")
		kind, ok := record.KindNamed(typeName)
		if !ok {
			kind = record.String
		}
		l = append(l, record.Field{Name: name, Type: record.Type{Kind: kind}})
	}
	return l
}

func TestMethods(t *testing.T) {
	own := BuiltIn().With("\ufeff[mine]\r\n# a note\r\nKunde, customer\r\nfoo;bar baz\r\n")
	for _, c := range []struct {
		method               Method
		source, target, want string // want has each target's source, - for none and ? for a doubt
	}{
		{Name, "a B c", "c b a", "c - a"},
		{Position, "a b c", "b a", "a b"},
		{Position, "a", "x y", "a -"},
		{Default, "a b", "x B", "a b"},
		{Default, "a b", "B A", "? ?"},
		{Default, "a b c", "c", "?"},
		{Duplicate, "a b", "x", "a b"},
		{Recommended, "a b", "", "a b"},
		{Recommended, "ship_date AMT Zip cust_no", "CustomerNumber postal_code amount ship_city", "cust_no Zip AMT -"},
		{Recommended, "cust_id cust_no", "customer_number", "?"},
		{Recommended, "cust_id cust_no", "CustNo customer_number", "cust_no cust_id"},
		{Recommended, "amt", "amount Amount", "? ?"},
		{Recommended, "tax_amount", "amount", "?"},
		{Recommended, "tax_amount amt", "amount", "amt"},
		{Recommended, "ord_dt:bool", "order_date:date", "-"},
		{Recommended, "ord_dt", "order_date:date", "ord_dt"},
		{Recommended, "KundeNr foo", "client_id BarBaz", "KundeNr foo"},
	} {
		var got []string
		for _, pair := range Match(c.method, layout(c.source), layout(c.target), own).Pairs {
			got = append(got, map[bool]string{true: "?", false: pair.Source + map[bool]string{true: "-"}[pair.Source == ""]}[pair.Doubt != ""])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q from %s to %s gave %v, want %s", c.method, c.source, c.target, got, c.want)
		}
	}
}

func TestTheManualStatesPrecisionAndRecall(t *testing.T) {
	file, err := os.Open("testdata/pairs.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	same, paired, right := 0, 0, 0
	for _, row := range rows {
		one := func(name string) record.Layout {
			return record.Layout{{Name: name, Type: record.Type{Kind: record.String}}}
		}
		isSame, isPaired := row[2] == "yes", Match(Recommended, one(row[0]), one(row[1]), BuiltIn()).Pairs[0].Source != ""
		for count, holds := range map[*int]bool{&same: isSame, &paired: isPaired, &right: isSame && isPaired} {
			if holds {
				*count++
			}
		}
		if isSame != isPaired {
			t.Logf("%s and %s: the same is %v, paired is %v", row[0], row[1], isSame, isPaired)
		}
	}
	figures := fmt.Sprintf("| %d | %d | %d of %d, %.0f%% | %[3]d of %[2]d, %.0[6]f%% |",
		len(rows), same, right, paired, 100*float64(right)/float64(paired), 100*float64(right)/float64(same))
	if page, err := os.ReadFile("../../../docs/automap.md"); err != nil || !strings.Contains(string(page), figures) {
		t.Fatalf("docs/automap.md should say %s (%v)", figures, err)
	}
}
