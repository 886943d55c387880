package changes

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

func payment(id, amount int) Record {
	return Record{Number: int64(id), Fields: []Field{
		{Name: "id", Text: fmt.Sprint(id)}, {Name: "reference", Text: fmt.Sprint("R", id)},
		{Name: "currency", Text: "USD"}, {Name: "amount", Text: fmt.Sprint(amount)},
	}}
}

func TestAlignFindsExactlyTheEdits(t *testing.T) {
	comparer := Comparer{Hides: Sensitive{}.Hides}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var was, now []Record
		var want, got []string
		for id := 0; id < 400; id++ {
			switch edit := random.IntN(30); edit {
			case 0:
				was, want = append(was, payment(id, 1)), append(want, fmt.Sprint(Dropped, id))
			case 1:
				now, want = append(now, payment(id, 1)), append(want, fmt.Sprint(Added, id))
			case 2:
				was, now, want = append(was, payment(id, 1)), append(now, payment(id, 2)), append(want, fmt.Sprint(Changed, id))
			}
			id++ // side by side, a dropped record and an added one are a changed one
			was, now = append(was, payment(id, 1)), append(now, payment(id, 1))
		}
		_ = comparer.Align(was, now, func(was, now *Record) error {
			if change, differs := comparer.Compare(was, now); differs {
				got = append(got, fmt.Sprint(change.Kind, change.Record))
			}
			return nil
		})
		if !slices.Equal(got, want) {
			t.Errorf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}

func TestValuesAreMaskedBeforeTheyAreCut(t *testing.T) {
	const card = "4111111111111111"
	for lead := range 200 {
		common := strings.Repeat("x", lead) + " " + card + " and so on "
		change := show(&Field{Text: common + "old"}, &Field{Text: common + "new"}, false)
		if !strings.HasSuffix(change.Old, `old"`) || !strings.HasSuffix(change.New, `new"`) || strings.Contains(change.Old, "11111") {
			t.Fatalf("after %d characters: %+v", lead, change)
		}
	}
}

func TestSensitiveFieldsAreHiddenAtAnyDepth(t *testing.T) {
	text, secret := record.Type{Kind: record.String}, record.Type{Kind: record.String, Sensitive: true}
	names := Sensitive{}
	names.Add(record.Layout{
		{Name: "people", Type: record.ListOf(record.GroupOf(record.Layout{{Name: "tax.id", Type: secret}, {Name: "name", Type: text}}))},
		{Name: "pins", Type: record.ListOf(secret)},
	})
	for path, want := range map[string]bool{"people[2].tax.id": true, "pins[1]": true, "people[2].name": false, "spins": false, "pinstripe": false} {
		if names.Hides(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}

func TestARecordsTextIsNotShownIfItCouldHoldASecret(t *testing.T) {
	for _, field := range []Field{{Name: "ssn", Text: "123"}, {Name: "note", Text: "4111111111111111"}} {
		was, now := &Record{Fields: []Field{field}, Text: "0" + field.Text}, &Record{Fields: []Field{field}, Text: "00" + field.Text}
		change, differs := Comparer{Hides: Sensitive{"ssn": true}.Hides}.Compare(was, now)
		if !differs || !slices.Equal(change.Fields, []FieldChange{{Field: LayoutField}}) {
			t.Errorf("%s: %+v", field.Name, change)
		}
	}
}

func FuzzAppendJSON(f *testing.F) {
	f.Add("a\"b", "<\n\\>")
	f.Fuzz(func(t *testing.T, name, text string) {
		name, text = strings.ToValidUTF8(name, "?"), strings.ToValidUTF8(text, "?")
		var got map[string]string
		if err := json.Unmarshal(AppendJSON(nil, []Field{{Name: name, Text: text}}), &got); err != nil || got[name] != text {
			t.Fatal(got, err)
		}
	})
}
