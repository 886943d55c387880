package queue

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/testkit/natstest"
)

func readSettings(dir, text string) (Settings, error) {
	var project struct {
		NATS Settings `yaml:"nats"`
	}
	document, err := definition.Read("chute.yaml", []byte(text), &project, nil)
	if err != nil {
		return Settings{}, err
	}
	err = document.Locate(definition.At(project.NATS.Resolve(dir), "nats"))
	return project.NATS, err
}

func TestSettingsGetDefaultsAndAbsolutePaths(t *testing.T) {
	ca := natstest.NewAuthority(t)
	got := must(readSettings(filepath.Dir(ca.CAFile), "nats: {url: host, max_bytes: 2GiB, tls: {ca_file: "+filepath.Base(ca.CAFile)+"}}"))
	if want := (Settings{URL: "host", Listen: "127.0.0.1:4222", Stream: "CHUTE", MaxBytes: 2 << 30, TLS: TLS{CAFile: ca.CAFile}}); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
	if !must(readSettings(".", "nats: {url: host, tls: true}")).TLS.Required {
		t.Error("tls: true is not kept")
	}
}

// manualBlocks returns the examples in one language from the manual's page on delivery.
func manualBlocks(language string) (blocks []string) {
	page := must(os.ReadFile("../../docs/delivery.md"))
	for _, match := range regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	return blocks
}

func TestTheManualsSettingsAreValid(t *testing.T) {
	examples, dir := manualBlocks("yaml"), filepath.Dir(natstest.NewAuthority(t).CAFile)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		_, err := readSettings(dir, example)
		check(t, err)
	}
}

func TestMistakesInSettingsArePlacedAndShowNoSecret(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "junk"), []byte("SECRET"), 0o600))
	for text, want := range map[string]string{
		"listen: 0.0.0.0:4222":                     ":2: nats.listen: 0.0.0.0:4222 would let other machines",
		"listen: ':4222'":                          "would let other machines",
		"listen: nats://a:SECRET@host:4222":        "nats.listen: must be a host and port",
		"listen: 127.0.0.1:70000":                  "must be a host and port",
		"url: 'nats://a:SECRET%@host'":             ":2: nats.url: must look like",
		"url: 'nats://a:12/SECRET@host'":           "must look like",
		"url: http://a:SECRET@host":                "must look like",
		"stream: my.stream":                        "nats.stream",
		"user: a":                                  "needs a password",
		"password: SECRET":                         "needs a user",
		"{token: SECRET, user: a, password: b}":    "keep one",
		"creds: SECRET":                            "nats.creds: must be the path",
		"creds: junk":                              "holds no user's key",
		"tls: true":                                "needs cert_file and key_file",
		"tls: maybe":                               "must be true, false",
		"{url: host, tls: {ca_file: junk}}":        "nats.tls.ca_file",
		"{url: host, tls: {key_file: junk}}":       "give both",
		"tls: {cert_file: junk, key_file: absent}": "nats.tls.cert_file",
	} {
		_, err := readSettings(dir, "nats:\n  "+text)
		if wantText(t, err, want); strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: the secret is in %v", text, err)
		}
	}
	shown := fmt.Sprintf("%v %+v", Settings{URL: "nats://a:SECRET@one:1,SECRET@two:2"}, Settings{Token: "SECRET"})
	if shown != "NATS at one:1, two:2 the embedded NATS server" {
		t.Errorf("settings print as %q", shown)
	}
}

func TestCheckSubject(t *testing.T) {
	for _, good := range []string{"a", "cards.acme", "cards.Müller_%2E", "chute.other", "cards.$x", strings.Repeat("a", 255)} {
		check(t, CheckSubject(good))
	}
	for _, bad := range []string{
		"", ".", "a.", ".a", "a..b", "a.*", "a.>", "a*b", "a b", "a\tb", "a\r\nPUB", "a\x00", "a\u00a0b", "a\u202e", "a\xff",
		"$JS.API.INFO", "$SYS.x", "_INBOX.x", "chute.runs.cards", strings.Repeat("a", 256),
	} {
		if CheckSubject(bad) == nil {
			t.Errorf("%q passed", bad)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("cards.acme")
	f.Add("tls://a:b@host:1, host")
	f.Fuzz(func(t *testing.T, text string) {
		if CheckSubject(text) == nil && (!server.IsValidPublishSubject(text) || len(strings.Fields(text)) != 1) {
			t.Errorf("%q passed as a subject", text)
		}
		if shown := (Settings{URL: text}).String(); strings.Contains(shown, "@") {
			t.Errorf("%q is shown as %q", text, shown)
		}
	})
}
