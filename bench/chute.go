package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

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
	err := t.writeProject(url)
	if err == nil {
		err = t.importRoutes(ctx)
	}
	return command{program: "chute", args: []string{"run"}}, err
}

func (t *trial) writeProject(url string) error {
	target := "card_json"
	if t.perMessage > 1 {
		target = "card_ndjson"
	}
	return errors.Join(t.copyExample(), t.writeFiles(map[string]string{"chute.yaml": fmt.Sprintf(chuteSettings, url, target), "routes.csv": chuteRoutes}))
}

func (t *trial) addSetting(line string) error {
	settings, err := os.ReadFile(t.path("chute.yaml"))
	return errors.Join(err, t.writeFiles(map[string]string{"chute.yaml": string(settings) + line + "\n"}))
}

// chute runs one of its commands to its end.
func (t *trial) chute(ctx context.Context, args ...string) (usage, error) {
	return t.run(ctx, command{program: "chute", args: args})
}

func (t *trial) importRoutes(ctx context.Context) error {
	_, err := t.chute(ctx, "routes", "import", "routes.csv")
	return err
}

func chuteConvert(_ context.Context, t *trial, _ string) (command, error) {
	args := []string{"convert", t.input(), "-", "--from", "card_transactions", "--mapping", "standard", "--to", "card_ndjson"}
	return command{program: "chute", args: args, stdout: t.output()}, t.copyExample()
}

// copyExample adds card_ndjson, which has the fields of card_json.
func (t *trial) copyExample() error {
	schema := strings.Replace(exampleFile("schemas/card_json.yaml"), "format: json", fmt.Sprint("format: ndjson\nper_message: ", max(1, t.perMessage)), 1)
	return errors.Join(t.copyFolder(examples.Files, "cards"), t.writeFiles(map[string]string{"schemas/card_ndjson.yaml": schema}))
}

func standardMapping() string { return exampleFile("mappings/standard.yaml") }

func exampleFile(name string) string {
	text, err := fs.ReadFile(examples.Files, "cards/"+name)
	if err != nil {
		panic(err) // it is embedded
	}
	return string(text)
}
