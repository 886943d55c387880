package keys

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ringOf(path string) (Ring, error) { return (&File{Path: path}).Ring() }

func encrypted(t testing.TB, key Key, text string) []byte {
	var out bytes.Buffer
	encrypting := must(key.Encrypt(&out))
	must(io.WriteString(encrypting, text))
	check(t, encrypting.Close())
	return out.Bytes()
}

func decrypted(ring Ring, file []byte) (string, error) {
	plain, size, err := ring.Decrypt(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.NewSectionReader(plain, 0, size))
	return string(text), err
}

func TestAKeyFileOnlyGrows(t *testing.T) {
	file := File{Path: filepath.Join(t.TempDir(), "key")}
	first := must(Create(file.Path))
	must(file.Ring())
	if _, err := Create(file.Path); err == nil || !strings.Contains(err.Error(), "chute keys add") {
		t.Errorf("got %v", err)
	}
	// A post-quantum key, without a line end.
	check(t, os.WriteFile(file.Path, append(must(os.ReadFile(file.Path)), must(age.GenerateHybridIdentity()).String()...), 0o600))
	last := must(Add(file.Path))
	ring := must(file.Ring())
	if len(ring) != 3 || ring[0].ID != first.ID || ring[2].ID != last.ID {
		t.Fatalf("got %d keys", len(ring))
	}
	for _, key := range ring {
		if stored := encrypted(t, key, "text"); must(decrypted(ring, stored)) != "text" || must(Needed(bytes.NewReader(stored))) != key.ID {
			t.Errorf("key %s does not open its file", key.ID)
		}
	}
}

func TestABadKeyFileIsRefusedWithoutQuotingIt(t *testing.T) {
	path, secret := filepath.Join(t.TempDir(), "key"), must(age.GenerateHybridIdentity()).String()
	for _, content := range []string{"", "# nothing\n", secret[:len(secret)-1], " " + secret, secret + "\nmore"} {
		check(t, os.WriteFile(path, []byte(content), 0o600))
		if _, err := ringOf(path); err == nil || !strings.Contains(err.Error(), "not a list of age keys") || strings.Contains(err.Error(), secret[20:34]) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := ringOf(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), "not a key file") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecrypt(f *testing.F) {
	path := filepath.Join(f.TempDir(), "key")
	ring := Ring{must(Create(path))}
	f.Add(encrypted(f, ring[0], "text"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if text, err := decrypted(ring, file); err == nil && text != "text" {
			t.Errorf("got %q", text)
		}
		if id, _ := Needed(bytes.NewReader(file)); id != "" && !IsID(id) {
			t.Errorf("got the id %q", id)
		}
	})
}
