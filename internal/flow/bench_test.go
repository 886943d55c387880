package flow

import (
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"testing"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/examples"
	"github.com/chute/chute/lookup"
)

// BenchmarkPrepare takes the cards example from its bytes to its messages.
func BenchmarkPrepare(b *testing.B) {
	read := func(name string) map[string]Text {
		content, err := fs.ReadFile(examples.Files, "cards/"+name+".yaml")
		if err != nil {
			b.Fatal(err)
		}
		return map[string]Text{name: {Content: string(content)}}
	}
	const source, mapping = "schemas/card_transactions", "mappings/standard"
	catalog, err := NewCatalog(Texts{Schemas: read(source), Mappings: read(mapping)})
	if err != nil {
		b.Fatal(err)
	}
	f, _ := New("cards", Spec{Schema: source, Lookup: &LookupSpec{Key: "partner_id"}, Placeholders: runctx.Placeholders{Mapping: mapping, Queue: "q.{partner}"}}, catalog)
	job := Job{
		Routes: lookup.NewIndex([]lookup.Route{route(lookup.Anyone, "main")}),
		Output: func(d *Delivery) (Sink, error) {
			return NewPacker(d, math.MaxInt, func([]byte, bool) error { return nil }), nil
		},
		Report: func(fault Fault) error { return fault.Error },
	}
	for _, size := range []struct{ rows, partners int }{{20, 1}, {100_000, 1}, {100_000, 1000}} {
		b.Run(fmt.Sprintf("%d rows of %d partners", size.rows, size.partners), func(b *testing.B) {
			file := []byte("partner_id,txn_id,card_number,txn_date,amount,currency,merchant,mcc,status\n")
			for i := range size.rows {
				file = fmt.Appendf(file, "P%d,T%09d,4111111111111111,09/11/2026,%d.65,eur, Harbor Books,5942,approved\n", i%size.partners, i, i%2000)
			}
			job.File.Size = int64(len(file))
			b.SetBytes(job.File.Size)
			b.ReportAllocs()
			for b.Loop() {
				job.Content = bytes.NewReader(file)
				if result, err := f.Prepare(b.Context(), job); err != nil || len(result.Partners[0].Deliveries) != 1 {
					b.Fatal(result, err)
				}
			}
		})
	}
}
