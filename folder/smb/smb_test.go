package smb

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/foldertest"
	"github.com/chute/chute/internal/testkit/smbtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func list(t *testing.T, url, keys string) ([]folder.Entry, error) {
	opened, err := foldertest.Open(t, New, url, keys)
	if err != nil {
		return nil, err
	}
	return opened.List(t.Context(), ".")
}

func TestConformance(t *testing.T) {
	server := smbtest.Start(t)
	foldertest.Run(t, foldertest.Kind{
		Open: func(t *testing.T, dir string) folder.Folder {
			opened, err := foldertest.Open(t, New, server.URL(server.Addr(), dir), server.Keys())
			if err != nil {
				t.Fatal(err)
			}
			return opened
		},
		Path: smbtest.Path, ShowsLinks: true,
	})
}

func TestServersOfOtherHabits(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "caf\xe9.csv"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, setting := range []string{"server smb encrypt = required", "server max protocol = SMB2_02"} {
		server := smbtest.Start(t, setting, "unix charset = ISO-8859-1")
		url := strings.Replace(server.URL(server.Addr(), dir), "://", "://WORKGROUP;", 1)
		if entries, err := list(t, url, server.Keys()); err != nil || len(entries) != 1 || entries[0].Path != "café.csv" {
			t.Errorf("%s: got %v, %v", setting, entries, err)
		}
	}
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	server := smbtest.Start(t, "map to guest = Bad User")
	file := filepath.Join(t.TempDir(), "not a folder")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	at := "smb://" + server.User + "@" + server.Addr()
	for _, test := range []struct{ url, keys, want string }{
		{at + "/files", "password: hunter2", "refused the login"},
		{"smb://stranger@" + server.Addr() + "/files", "password: hunter2", "refused the login"}, // and is not let in as a guest
		{at + "/nothing/in", server.Keys(), "no share named nothing"},
		{at + "/files/no/such/folder", server.Keys(), "does not exist"},
		{at + `/files/a\b`, server.Keys(), "write / between"},
		{at + smbtest.Path(file), server.Keys(), "does not exist"},
		{at, server.Keys(), "needs a share"},
		{at + "/files", "timeout: 1s", "and `password`"},
		{at + "/files", "password: x, host_key: y", "has no meaning for smb://"},
	} {
		_, err := list(t, test.url, test.keys)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") ||
			errors.Is(err, folder.ErrLogin) != strings.Contains(test.want, "login") {
			t.Errorf("%s: got %v, want %q", test.url, err, test.want)
		}
	}
}
