package project

import (
	"os"
	"path/filepath"
	"testing"
)

const oneFlow = "flows: {a: {trigger: inbox, schema: csv, queue: q}}\n"

func projectWith(t *testing.T, file, text string) (dir string) {
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestChutesOwnPathsAreReadAsTriggersAre(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	p, err := loadText(t, oneFlow+"data_dir: ~/data\narchive: {dir: ~/archive, key_file: ~/key}\nconsole: {tls: {cert_file: ~/cert, key_file: ~/private}}")
	if err != nil {
		t.Fatal(err)
	}
	for name, got := range map[string]string{"data": p.DataDir, "archive": p.ArchiveDir, "key": p.KeyFile, "cert": p.Console.TLS.CertFile} {
		if got != filepath.Join(home, name) {
			t.Errorf("~/%s leads to %s", name, got)
		}
	}
	for _, text := range []string{"archive: {dir: 's3://bucket/chute'}", "data_dir: smb://me:hunter2@host/share"} {
		_, err := loadText(t, oneFlow+text)
		wantMistake(t, text, err, "not a URL")
	}
}

func TestAVariableThatBeatsTheFileIsBlamedForItsValue(t *testing.T) {
	for _, name := range []string{"CHUTE_DATABASE_URL", "CHUTE_NATS_URL", "CHUTE_NATS_LISTEN", "CHUTE_CONSOLE_LISTEN"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "jdbc:postgresql://me:hunter2@host/db")
			_, err := loadText(t, oneFlow)
			wantMistake(t, name, err, name+": ")
		})
	}
}

func TestStoresNeedOnlyTheirOwnVariables(t *testing.T) {
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"flows: {a: {trigger: {from: 'sftp://me@host', password: '${UNSET}'}}}": "",
		"notify: {webhook: '${UNSET}'}\ndestinations: {a: '${UNSET}'}":          "",
		"archive: {key_file: '${EMPTY}'}":                                       "EMPTY is not set to anything",
		"database: ${UNSET}":                                                    "UNSET is not set",
		"flows:\n  database: sqlite:a.db":                                       "must be keys", // meant for the top, so the default would be the wrong ledger
	} {
		_, err := LoadStores(projectWith(t, FileName, text))
		wantMistake(t, text, err, want)
	}
}

func TestAProjectThatIsNearbyIsPointedTo(t *testing.T) {
	above := projectWith(t, FileName, oneFlow)
	for dir, want := range map[string]string{
		filepath.Join(above, "schemas"): "-C " + above, projectWith(t, "chute.yml", oneFlow): "rename chute.yml", t.TempDir(): "chute init",
	} {
		_, err := Load(dir)
		wantMistake(t, dir, err, want)
	}
}
