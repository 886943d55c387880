package flow

import (
	"slices"
	"testing"
)

func TestACopybookIsPinnedWithItsSchema(t *testing.T) {
	text := Text{File: "s.yaml", Content: "{format: copybook, copybook: s.cpy}"}.WithCopybook(func(string) ([]byte, error) {
		return []byte("      * Gr\xf6\xdfe, in Latin-1\n       05 SIZE-CM PIC 999.\n"), nil
	})
	catalog, err := NewCatalog(Texts{Schemas: map[string]Text{"s": text}})
	if err != nil {
		t.Fatal(err)
	}
	f, err := New("f", Spec{Schema: "s"}, catalog)
	if err == nil {
		f, err = FromPin(f.Pin())
	}
	if err != nil {
		t.Fatal(err)
	}
	if schema, err := f.Catalog.Schema("s"); err != nil || !slices.Equal(schema.Layout().Names(), []string{"SIZE_CM"}) {
		t.Fatal(schema, err)
	}
}
