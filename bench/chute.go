package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/chute/chute/examples"
)

// The cards example, with files that are renamed in, and only one route.
const (
	chuteSettings = `nats:
  url: %s
flows:
  cards:
    trigger: {from: inbox, match: "*.csv", settle: 0s}
    schema: card_transactions
    lookup: {key: partner_id}
    mapping: standard
    target_schema: %s
    queue: cards.{partner}
`
	chuteRoutes = "flow,partner_id,name\ncards," + partner + ",main\n"
)

func chuteRun(ctx context.Context, t *trial, url string) (command, error) {
	target := "card_json"
	if t.perMessage > 1 {
		target = "card_ndjson"
	}
	err := errors.Join(
		t.copyExample(),
		os.WriteFile(t.path("chute.yaml"), fmt.Appendf(nil, chuteSettings, url, target), 0o600),
		os.WriteFile(t.path("routes.csv"), []byte(chuteRoutes), 0o600),
	)
	if err == nil {
		_, err = t.run(ctx, command{program: "chute", args: []string{"routes", "import", "routes.csv"}})
	}
	return command{program: "chute", args: []string{"run"}}, err
}

func chuteConvert(_ context.Context, t *trial, _ string) (command, error) {
	args := []string{"convert", t.input(), "-", "--from", "card_transactions", "--mapping", "standard", "--to", "card_ndjson"}
	return command{program: "chute", args: args, stdout: t.output()}, t.copyExample()
}

// copyExample adds card_ndjson, which has the fields of card_json.
func (t *trial) copyExample() error {
	if err := t.copyFolder(examples.Files, "cards"); err != nil {
		return err
	}
	schema, err := fs.ReadFile(examples.Files, "cards/schemas/card_json.yaml")
	if err != nil {
		return err
	}
	format := fmt.Appendf(nil, "format: ndjson\nper_message: %d", max(1, t.perMessage))
	return os.WriteFile(t.path("schemas/card_ndjson.yaml"), bytes.Replace(schema, []byte("format: json"), format, 1), 0o600)
}
