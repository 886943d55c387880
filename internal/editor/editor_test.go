package editor

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/examples"
	"github.com/chute/chute/internal/project"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// validator is by kind.
type validator map[string]*jsonschema.Schema

func newValidator() validator {
	v := validator{}
	for _, name := range Kinds() {
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("urn:"+name, must(jsonschema.UnmarshalJSON(bytes.NewReader(must(Schema(name)))))); err != nil {
			panic(err)
		}
		v[name] = must(compiler.Compile("urn:" + name))
	}
	return v
}

func (v validator) check(kind, text string) error {
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return v[kind].Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(value))))))
}

func kindOf(file string) (kind, bool) {
	for _, k := range kinds {
		if must(path.Match(k.files, file)) || must(path.Match("*/"+k.files, file)) {
			return k, project.IsDefinition(file)
		}
	}
	return kind{}, false
}

// Whatever the loader reads must validate, and must stop doing so when any one key is misspelt.
func TestExamplesAndDocsValidate(t *testing.T) {
	v, texts := newValidator(), map[string][2]string{}
	_ = fs.WalkDir(examples.Files, ".", func(file string, _ fs.DirEntry, _ error) error {
		if k, ok := kindOf(file); ok {
			texts[file] = [2]string{k.name, string(must(examples.Files.ReadFile(file)))}
		}
		return nil
	})
	fromExamples := len(texts)
	for _, page := range must(filepath.Glob("../../docs/*.md")) {
		for _, block := range regexp.MustCompile("(?ms)^```yaml\n(.*?)^```$").FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			for _, k := range kinds {
				if _, err := definition.Read(page, []byte(block[1]), reflect.New(k.shape).Interface(), nil); err == nil {
					texts[page+" as a "+k.name+":\n"+block[1]] = [2]string{k.name, block[1]}
				}
			}
		}
	}
	if fromExamples < 30 || len(texts) < fromExamples+40 {
		t.Fatalf("found only %d definitions, %d of them in examples", len(texts), fromExamples)
	}
	key := regexp.MustCompile(`\b[a-z_]+:\s`)
	for name, found := range texts {
		kindName, text := found[0], found[1]
		if err := v.check(kindName, text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		shape := kinds[slices.Index(Kinds(), kindName)].shape
		for _, at := range key.FindAllStringIndex(text, -1) {
			misspelt := text[:at[0]] + "zz" + text[at[0]:]
			_, refusal := definition.Read(name, []byte(misspelt), reflect.New(shape).Interface(), nil)
			if err := v.check(kindName, misspelt); (err == nil) != (refusal == nil) {
				t.Errorf("the loader says %v, and the schema %v, of:\n%s", refusal, err, misspelt)
			}
		}
	}
}

func TestShortFormsChoicesAndVariables(t *testing.T) {
	v := newValidator()
	for _, c := range []struct {
		kind, text string
		valid      bool
	}{
		{"project", `{flows: {a: {trigger: inbox}}, destinations: {b: outbox}, nats: {tls: true}}`, true},
		{"project", `{flows: {a: {trigger: [inbox, {from: b, match: ["*.a", "*.b"]}]}}}`, true},
		{"project", `{flows: {a: {on_error: "${MODE}", max_partners: "${N}", trigger: {old_ciphers: "${OLD}"}}}}`, true},
		{"project", `{flows: {a: {on_error: ignore}}}`, false},
		{"project", `{flows: {a: {max_partners: many}}}`, false},
		{"project", `{flows: {a: {schema: [csv]}}}`, false},
		{"schema", `{format: csv, header: false, fields: {a: int, b: {scale: 2, format: [Y, N]}, c: {fields: {d: date}}}}`, true},
		{"schema", `{format: csv, fields: {a: integer}}`, false},
		{"schema", `{format: "${FORMAT}"}`, false},
		{"mapping", `{steps: [{map: {a: 1.50, b: {c: true}}}, {sort: a desc}, {lookup: {missing: null}}, {automap: name}]}`, true},
		{"mapping", `{steps: [{write_strategy: {otherwise: merge}}]}`, false},
		{"subflow", `{input: {a: int}, output: {a: {type: int, sensitive: true}}}`, true},
		{"test", `{now: 2026-03-14T09:30:00Z}`, true},
	} {
		if err := v.check(c.kind, c.text); (err == nil) != c.valid {
			t.Errorf("%s: %v", c.text, err)
		}
	}
}

func TestEveryKeyHasADescription(t *testing.T) {
	described, used := must(descriptions()), map[string]bool{}
	for _, k := range kinds {
		definition.JSONSchema(k.shape, func(structure, key string) definition.Note {
			if used[strings.TrimSpace(structure+" "+key)] = true; key != "" && described[structure][key] == "" {
				t.Errorf("add a description of %s under %s in keys.yaml", key, structure)
			}
			return definition.Note{}
		}, false)
	}
	named := slices.Concat(slices.Collect(maps.Keys(choices)), slices.Collect(maps.Keys(suggestions)))
	for structure, keys := range described {
		for key := range keys {
			named = append(named, structure+" "+key)
		}
	}
	for _, name := range named {
		if !used[name] {
			t.Errorf("no file has %s", name)
		}
	}
}

// A wrong word makes the loader list the right ones.
func TestChoicesAreThoseThatLoadingTakes(t *testing.T) {
	const flow, book = "chute.yaml flows: {a: {schema: csv, queue: a, ", "schemas/a.yaml {format: copybook, copybook: a.cpy, "
	cases := map[string]string{
		"flow.Spec on_error":            flow + "trigger: in, on_error: WRONG}}",
		"flow.Spec grown":               flow + "trigger: in, grown: WRONG}}",
		"flow.Spec order":               flow + "trigger: in, order: WRONG}}",
		"trigger.Settings after":        flow + "trigger: {from: in, after: WRONG}}}",
		"trigger.Settings existing":     flow + "trigger: {from: in, existing: WRONG}}}",
		"file.Settings if_taken":        flow + "trigger: in}}\ndestinations: {b: {to: out, if_taken: WRONG}}",
		"notify.Webhook only":           flow + "trigger: in}}\nnotify: {webhook: 'https://example.com', only: WRONG}",
		"queue.TLS":                     "chute.yaml nats: {tls: WRONG}",
		"schemas.Definition format":     "schemas/a.yaml format: WRONG",
		"schemas.Definition merged":     "schemas/a.yaml {format: xlsx, merged: WRONG}",
		"schemas.Definition total_rows": "schemas/a.yaml {format: xlsx, total_rows: WRONG}",
		"schemas.Definition framing":    book + "framing: WRONG}",
		"schemas.Definition occurs":     book + "occurs: WRONG}",
		"schemas.Definition floats":     book + "floats: WRONG}",
		"schemas.Definition native":     book + "native: WRONG}",
		"schemas.Definition overpunch":  book + "overpunch: WRONG}",
		"schemas.Definition invalid":    book + "invalid: WRONG}",
		"schemas.Descriptors endian":    book + "framing: rdw, rdw: {endian: WRONG}}",
		"schemas.Field":                 "schemas/a.yaml {format: json, fields: {a: WRONG}}",
		"schemas.Field type":            "schemas/a.yaml {format: json, fields: {a: {type: WRONG}}}",
		"schemas.Field sign":            "schemas/a.yaml {format: fixed, fields: {a: {type: int, width: 3, sign: WRONG}}}",
		"schemas.Field align":           "schemas/a.yaml {format: fixed, fields: {a: {width: 3, align: WRONG}}}",
		"mapping.Var":                   "mappings/a.yaml {vars: {a: WRONG}, steps: {filter: a}}",
		"mapping.Var type":              "mappings/a.yaml {vars: {a: {type: WRONG}}, steps: {filter: a}}",
		"mapping.Declared":              "subflows/a.yaml {input: {a: WRONG}, output: {a: int}, steps: {filter: a}}",
		"mapping.Declared type":         "subflows/a.yaml {input: {a: {type: WRONG}}, output: {a: int}, steps: {filter: a}}",
		"mapping.SortKey order":         "mappings/a.yaml steps: {sort: {by: a, order: WRONG}}",
		"mapping.Lookup missing":        "mappings/a.yaml steps: {lookup: {query: a, with: {a: a}, missing: WRONG}}",
		"mapping.Action":                "mappings/a.yaml steps: {write_strategy: {otherwise: WRONG}}",
		"mapping.Automap":               "mappings/a.yaml steps: {automap: WRONG}",
		"automap.Method":                "mappings/a.yaml steps: {automap: {method: WRONG}}",
	}
	for name, words := range choices {
		dir := t.TempDir()
		file, text, _ := strings.Cut(cases[name], " ")
		files := map[string]string{"chute.yaml": "flows: {a: {trigger: in, schema: csv, queue: a}}", "a.cpy": ""}
		files[file] = text
		for file, text := range files {
			_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o777)
			_ = os.WriteFile(filepath.Join(dir, file), []byte(text), 0o666)
		}
		_, err := project.Load(dir)
		if err == nil {
			t.Fatalf("%s takes any word, or has no case here", name)
		}
		if _, listed, ok := strings.Cut(err.Error(), "use one of: "); ok {
			listed, _, _ = strings.Cut(listed, "\n")
			if got := strings.Split(listed, ", "); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(words))) {
				t.Errorf("%s takes %q, not %q", name, got, words)
			}
		} else if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
			t.Errorf("%s: %v, not %q", name, err, words)
		}
	}
}
