package unwrap

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

const rows = "id,amount\n1,10.00\n2,20.50\n"

type memory struct{ content []byte }

func (m *memory) Size() int64 { return int64(len(m.content)) }

func (m *memory) Write(p []byte) (int, error) {
	m.content = append(m.content, p...)
	return len(p), nil
}

func (m *memory) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(m.content).ReadAt(p, offset)
}

// files are the key files of a project, by name.
type files map[string][]byte

func load(t testing.TB, yaml string, keys files) (s Settings, err error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range keys {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	document, err := definition.Read("chute.yaml", []byte(yaml), &s, nil)
	if err == nil {
		err = document.Locate(s.Resolve(dir))
	}
	return s, err
}

func settings(t testing.TB, yaml string, keys files) Settings {
	t.Helper()
	s, err := load(t, yaml, keys)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func section(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

// contents unwraps a file, and gives each plain file as NAME=CONTENT. Any error must be a refusal with a remedy.
func contents(t testing.TB, s Settings, name string, content []byte) (texts []string, err error) {
	t.Helper()
	if !s.IsWrapped(name, content[:min(len(content), HeadSize)]) {
		return []string{name + "=" + string(content)}, nil
	}
	plain, err := s.Unwrap(t.Context(), name, section(content), &memory{})
	if fault, ok := errors.AsType[*record.Error](err); err != nil && (!ok || fault.Remedy == "" || plain != nil) {
		t.Fatalf("%v is no clean refusal", err)
	}
	for _, file := range plain {
		text, err := io.ReadAll(file.Content)
		if err != nil || int64(len(text)) != file.Content.Size() {
			t.Fatalf("read %d of %d bytes: %v", len(text), file.Content.Size(), err)
		}
		texts = append(texts, fmt.Sprintf("%s=%s", file.Name, text))
	}
	return texts, err
}

func wantPlain(t testing.TB, s Settings, name string, content []byte, want ...string) {
	t.Helper()
	if got, err := contents(t, s, name, content); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s gave %.200q, %v; want %.200q", name, got, err, want)
	}
}

func wantRefused(t testing.TB, s Settings, name string, content []byte, want string) {
	t.Helper()
	if got, err := contents(t, s, name, content); err == nil || !strings.Contains(err.Error(), record.Safe(want)) {
		t.Errorf("%s gave %.200q, %v; want a refusal with %q", name, got, err, want)
	}
}

// wantSameOrRefused cuts a file at each byte, and changes each byte.
func wantSameOrRefused(t *testing.T, s Settings, name string, content []byte, from int, same func(got []string) bool) {
	t.Helper()
	for at := from; at < len(content); at++ {
		changed := slices.Clone(content)
		changed[at] ^= 1 << (at % 8)
		for how, damaged := range map[string][]byte{"cut": content[:at], "changed": changed} {
			if got, err := contents(t, s, name, damaged); err == nil && !same(got) {
				t.Fatalf("%s, %s at %d of %d, gave %q", name, how, at, len(content), got)
			}
		}
	}
}

func is(want ...string) func([]string) bool {
	return func(got []string) bool { return slices.Equal(got, want) }
}

func gzipped(content string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return out.Bytes()
}

// zipped takes each member's name and then its content.
func zipped(members ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for member := range slices.Chunk(members, 2) {
		to, _ := w.Create(member[0])
		_, _ = to.Write([]byte(member[1]))
	}
	_ = w.Close()
	return out.Bytes()
}
