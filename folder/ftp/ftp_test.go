package ftp_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/foldertest"
	"github.com/chute/chute/folder/kinds"
	"github.com/chute/chute/internal/testkit/ftptest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // many of these tests only wait
	goleak.VerifyTestMain(m)
}

var (
	oddNames = []string{" leading", "trailing ", "a*b", "wh?t", "{a,b}", "[ab]", "-la", "~", "caf\xe9.csv", "\xff\xf4", `back\slash`, `"q"`, "a -> b", "20200101120000 a"}
	dialects = []ftptest.Dialect{ftptest.MLSD, ftptest.Unix, ftptest.DOS}
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), ftptest.Password) {
			t.Fatalf("got error %v, want one with %q and no password", err, part)
		}
	}
}

func url(scheme, address, dir string) string {
	return scheme + "://" + ftptest.User + "@" + address + dir
}

func tryOpen(t testing.TB, url string, server folder.Server) (folder.Folder, error) {
	at, err := kinds.Parse(url)
	must(t, err)
	server.Password = cmp.Or(server.Password, ftptest.Password)
	must(t, server.Resolve(".", at))
	pools := &folder.Pools{}
	t.Cleanup(pools.Close)
	return kinds.Open(at, server, pools)
}

func open(t testing.TB, url string, server folder.Server) folder.Folder {
	f, err := tryOpen(t, url, server)
	must(t, err)
	return f
}

func write(t testing.TB, dir, name, content string) {
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

// wantFiles takes each file of a directory as name=content.
func wantFiles(t testing.TB, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		got = append(got, entry.Name()+"="+string(content))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the folder holds %.200q, want %.200q", got, want)
	}
}

func read(t testing.TB, f folder.Folder, entry folder.Entry) (string, error) {
	content, err := f.Open(t.Context(), entry)
	must(t, err)
	defer content.Close()
	all, err := io.ReadAll(content)
	return string(all), err
}

func TestConformanceOnVsftpd(t *testing.T) {
	for _, options := range []ftptest.Options{
		{Scheme: "ftp"}, {Scheme: "ftp", Config: []string{"cmds_denied=EPSV,FEAT,SIZE"}},
		{Scheme: "ftpes", TLS: "TLSv1.2"}, {Scheme: "ftpes", TLS: "TLSv1.3"},
		{Scheme: "ftps", TLS: "TLSv1.2"}, {Scheme: "ftps", TLS: "TLSv1.3"},
		{Scheme: "ftpes", TLS: "TLSv1"},
	} {
		t.Run(fmt.Sprint(options.Scheme, options.TLS, options.Config), func(t *testing.T) {
			t.Parallel()
			server, settings := ftptest.StartVsftpd(t, options), folder.Server{OldCiphers: options.TLS == "TLSv1"}
			if options.TLS != "" {
				settings.CAFile = server.CAFile
			}
			foldertest.Run(t, foldertest.Kind{Names: oddNames, FollowsLinks: true, Open: func(t *testing.T, dir string) folder.Folder {
				return open(t, url(options.Scheme, server.Address, escape(dir)), settings)
			}})
		})
	}
}

func escape(dir string) string { return strings.NewReplacer("%", "%25", "#", "%23").Replace(dir) }

func TestConformanceInEachDialect(t *testing.T) {
	for _, dialect := range dialects {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			server := ftptest.StartOdd(t, dialect)
			foldertest.Run(t, foldertest.Kind{Names: oddNames, FollowsLinks: true, Open: func(t *testing.T, dir string) folder.Folder {
				return open(t, url("ftp", server.Address, escape(dir)), folder.Server{})
			}})
		})
	}
}

// onEachServer runs a test in the clear, on vsftpd and in each dialect.
func onEachServer(t *testing.T, test func(t *testing.T, address string)) {
	t.Parallel()
	t.Run("vsftpd", func(t *testing.T) { test(t, ftptest.StartVsftpd(t, ftptest.Options{}).Address) })
	for _, dialect := range dialects {
		t.Run(string(dialect), func(t *testing.T) { test(t, ftptest.StartOdd(t, dialect).Address) })
	}
}

func TestInALargeFolderNamesStayExact(t *testing.T) {
	onEachServer(t, func(t *testing.T, address string) {
		dir := t.TempDir()
		for i := range 100 {
			write(t, dir, fmt.Sprint("a", i, "b"), "")
		}
		for _, name := range append(oddNames, ".hidden") {
			write(t, dir, name, name)
		}
		f := open(t, url("ftp", address, dir), folder.Server{})
		entries, err := f.List(t.Context(), ".")
		must(t, err)
		for _, entry := range entries {
			if entry.Size == 0 {
				continue
			}
			if alone, err := f.Stat(t.Context(), entry.Path); alone != entry {
				t.Errorf("%+v alone is %+v, %v", entry, alone, err)
			}
			if err := f.Rename(t.Context(), "a0b", entry.Path); !errors.Is(err, fs.ErrExist) {
				t.Errorf("a rename to %q gives %v", entry.Path, err)
			}
			must(t, f.Remove(t.Context(), entry.Path))
			if _, err := f.Stat(t.Context(), entry.Path); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("once removed, %q gives %v", entry.Path, err)
			}
		}
	})
}

func TestAPathCanStartFromTheLogin(t *testing.T) {
	server := ftptest.StartVsftpd(t, ftptest.Options{})
	f := open(t, url("ftp", server.Address, "/~/-in%20*"), folder.Server{})
	must(t, f.Make(t.Context()), f.Write(t.Context(), "a", strings.NewReader("A")), f.Move(t.Context(), "a", "done", "b"))
	for _, made := range []string{"-in *", "done/b"} {
		_, err := os.Stat(filepath.Join(server.Home, made))
		must(t, err)
	}
}

func TestVsftpdsClockMayBeHoursOff(t *testing.T) {
	for zone, offset := range map[string]time.Duration{"EAST-5": 5 * time.Hour, "WEST+5": -5 * time.Hour} {
		dir, now := t.TempDir(), time.Now().Add(-time.Minute)
		write(t, dir, "a", "A")
		must(t, os.Chtimes(filepath.Join(dir, "a"), now, now))
		f := open(t, url("ftp", ftptest.StartVsftpd(t, ftptest.Options{Zone: zone}).Address, dir), folder.Server{})
		if entry, err := f.Stat(t.Context(), "a"); !entry.Modified.Equal(now.Add(offset).Truncate(time.Minute)) {
			t.Errorf("in %s at %v: %+v, %v", zone, now, entry, err)
		}
	}
}

func BenchmarkDownload(b *testing.B) {
	for _, scheme := range []string{"ftp", "ftpes"} {
		b.Run(scheme, func(b *testing.B) {
			server, settings := ftptest.StartVsftpd(b, ftptest.Options{Scheme: scheme}), folder.Server{}
			if scheme != "ftp" {
				settings.CAFile = server.CAFile
			}
			write(b, server.Home, "a", strings.Repeat("0123456789abcdef", 4<<20))
			f := open(b, url(scheme, server.Address, ""), settings)
			entry, err := f.Stat(b.Context(), "a")
			must(b, err)
			b.SetBytes(entry.Size)
			for b.Loop() {
				content, err := f.Open(b.Context(), entry)
				must(b, err)
				_, err = io.Copy(struct{ io.Writer }{io.Discard}, content)
				must(b, err, content.Close())
			}
		})
	}
}
