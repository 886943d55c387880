package folder

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
)

func TestURLsHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"sftp://me:secret@HOST:22/a//b/":   "sftp://me@host/a/b",
		"sftp://me@example.com@host/a%20":  "sftp://me@example.com@host/a ",
		"sftp://me@[::1]:2222/~/a/../b":    "sftp://me@[::1]:2222/~/b",
		`smb://CORP\José M:secret^@host/a`: `smb://CORP\José M@host/a`,
		"sftp://me@host:2/home/me@corp":    "sftp://me@host:2/home/me@corp",
		"sftp://me:secret@host/a%40b":      "sftp://me@host/a@b",
		"sftp://me:p@secret/secret@host/a": "",
		"sftp://host/~":                    "sftp://host",
		"sftp://host/":                     "sftp://host/",
		"sftp://me:secret#@host/":          "",
		"sftp://me:1?secret@host/":         "",
		"sftp://me:1/secret@host/":         "",
		"sftp://me:secret@host:0/":         "",
		"sftp:///a":                        "",
	} {
		at, err := ParseURL(text, 22)
		if err == nil && at.String() != want || err != nil && (want != "" || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s: got %s, %v", text, at, err)
		}
	}
}

func FuzzURL(f *testing.F) {
	f.Add("sftp://me:secret@host:22/~/a", "b/../../c")
	f.Fuzz(func(t *testing.T, text, name string) {
		at, err := ParseURL(text, 22)
		if err != nil {
			return
		}
		full, err := at.Locate(name)
		if inside := at.Path == "." && !strings.HasPrefix(full+"/", "../") || strings.HasPrefix(full, at.Path); !inside && !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("%q in %q is %q", name, at.Path, full)
		}
	})
}
