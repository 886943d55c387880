package project

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/sqldb"
)

// Gaps is what LoadOffline did without.
type Gaps struct {
	Variables []string // that are not set
	Secrets   []string // the keys whose files were not read, like nats.creds
}

// LoadOffline is Load for a machine without the project's secrets. It reads no
// key or certificate, and makes up for unset variables, so the project's
// addresses must not be used.
func LoadOffline(dir string) (*Project, Gaps, error) {
	var gaps Gaps
	p, given, document, err := load(dir, gaps.read)
	if err == nil {
		p, err = p.define(given, document)
	}
	return p, gaps, err
}

var (
	// secretKeys name files that loading would read.
	secretKeys = []string{"decrypt", "tls", "creds", "ca_file", "cert_file"}
	// neededKeys have no default, and no word can stand in for them.
	neededKeys = []string{"schema", "mapping", "target_schema", "destination", "key", "by"}
	// freeKeys take any word. Any other key with an unset variable is left to its default.
	freeKeys = []string{
		"password", "passphrase", "token", "user", "key_file", "known_hosts",
		"queue", "name", "partner", "match", "marker", "move_to", "query", "errors",
	}
	addressKeys = []string{"from", "to", "database", "url", "webhook"}
	openPort    = regexp.MustCompile(`^([^/]*//[^/]*):\$\{\w+\}(/|#|$)`)
)

func (g *Gaps) read(content []byte, given *settings) (*definition.Document, error) {
	document, err := definition.Read(FileName, content, given, g.expand)
	if err != nil {
		return nil, err
	}
	if given.NATS.Creds != "" && given.NATS.Token+given.NATS.User == "" {
		given.NATS.Token = "creds" // a public listener is still known to ask for something
	}
	definition.Walk(given, func(path []string, value, parent reflect.Value) bool {
		key := path[len(path)-1]
		// A server's key_file is read only to log in.
		if slices.Contains(secretKeys, key) || key == "key_file" && !parent.FieldByName("HostKey").IsValid() {
			if !value.IsZero() {
				g.Secrets = append(g.Secrets, strings.Join(path, "."))
			}
			value.SetZero()
			return false
		}
		err = errors.Join(err, g.makeUp(path, value, parent))
		return true
	})
	return document, document.Locate(err)
}

// expand leaves an unset variable in place, for makeUp to find.
func (g *Gaps) expand(text string) (string, error) {
	var err error
	text = variable.ReplaceAllStringFunc(text, func(match string) string {
		value, unset := expandEnvironment(match)
		if unset == nil {
			return value
		}
		if err = definition.ErrOpen; !slices.Contains(g.Variables, nameIn(match)) {
			g.Variables = append(g.Variables, nameIn(match))
		}
		return match
	})
	return text, err
}

// named puts the name of each unset variable in its place.
func (g *Gaps) named(text string) string {
	for _, name := range g.Variables {
		text = strings.ReplaceAll(text, "${"+name+"}", name)
	}
	return text
}

func (g *Gaps) makeUp(path []string, value, parent reflect.Value) error {
	texts := []reflect.Value{value}
	if value.Kind() == reflect.Slice {
		texts = nil
		for _, item := range value.Seq2() {
			texts = append(texts, item)
		}
	}
	for _, text := range texts {
		if text.Kind() != reflect.String || g.named(text.String()) == text.String() {
			continue
		}
		switch key := path[len(path)-1]; {
		case slices.Contains(neededKeys, key):
			keys := make([]any, len(path))
			for i, key := range path {
				keys[i] = key
			}
			return definition.At(fmt.Errorf("nothing can stand in for %s; set its variable even offline", text), keys...)
		case slices.Contains(freeKeys, key):
			text.SetString(g.named(text.String()))
		case slices.Contains(addressKeys, key):
			text.SetString(g.address(key, text.String(), parent))
		default:
			value.SetZero()
			return nil
		}
	}
	return nil
}

// address returns one of the kind that the key and those beside it call for.
func (g *Gaps) address(key, given string, parent reflect.Value) string {
	text := g.named(openPort.ReplaceAllString(given, "$1:1$2"))
	switch scheme := map[string]string{"database": "postgres", "url": "nats", "webhook": "https"}[key]; {
	case folder.IsURL(text) || sqldb.IsPlace(text) || !strings.HasPrefix(given, "${") && scheme == "":
		return text
	case scheme != "":
		return scheme + "://" + text
	}
	if d, ok := parent.Interface().(Destination); ok && (d.Key != nil || strings.Contains(text, "#")) {
		database, table, named := strings.Cut(text, "#")
		if !named {
			table = database
		}
		return "postgres://" + database + "#" + table
	}
	switch server := parent.FieldByName("Server").Interface().(folder.Server); {
	case server.KeyFile != "" || server.HostKey != nil || server.KnownHosts != "":
		parent.FieldByName("KeyFile").SetString("key") // the URL may have had a password instead
		return "sftp://user@" + text
	case !reflect.ValueOf(server).IsZero():
		return "ftpes://" + text
	}
	return text
}
