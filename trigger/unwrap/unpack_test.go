package unwrap

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestGzip(t *testing.T) {
	s, whole := settings(t, "{}", nil), gzipped(rows)
	wantPlain(t, s, "a.csv.GZ", whole, "a.csv="+rows)
	wantPlain(t, s, "a.csv", whole, "a.csv="+rows)
	wantPlain(t, s, "a.csv.gz", []byte(rows), "a.csv.gz="+rows)
	wantPlain(t, s, "empty.gz", gzipped(""), "empty=")
	wantPlain(t, s, "joined.gz", slices.Concat(whole, gzipped(""), gzipped("3,1\n")), "joined="+rows+"3,1\n")
	wantPlain(t, s, "padded.gz", slices.Concat(whole, make([]byte, 9000)), "padded="+rows)
	wantPlain(t, s, "twice.gz.gz", gzipped(string(whole)), "twice="+rows)
	wantRefused(t, s, "a.gz", slices.Concat(whole, []byte("3,1\n")), "other data after")
	wantRefused(t, s, "a.gz", slices.Concat(whole, make([]byte, 9000), whole), "other data after")
	wantRefused(t, s, "a.gz", whole[:len(whole)-1], "cut short")
	for cut := 1; cut < len(whole); cut++ {
		wantRefused(t, s, "a.gz", slices.Concat(whole, whole[:cut]), "gzip data")
	}
	wantSameOrRefused(t, s, "a.gz", whole, len(gzipMagic), is("a="+rows))
}

func TestGunzipStreams(t *testing.T) {
	for _, content := range [][]byte{[]byte(rows), slices.Concat(gzipped(rows[:7]), gzipped(rows[7:]))} {
		if err := iotest.TestReader(Gunzip(iotest.OneByteReader(bytes.NewReader(content))), []byte(rows)); err != nil {
			t.Error(err)
		}
	}
}

func TestZip(t *testing.T) {
	s := settings(t, `unpack: ["*.csv", "*.xlsx", "inner.zip", "data/*.txt"]`, nil)
	workbook := string(zipped("[Content_Types].xml", "<Types/>", "embedded.csv", "x"))
	wantPlain(t, s, "a.zip", zipped(
		"z.CSV", "1", "dir/", "", "dir/a.csv", "2", "other/a.csv", "3", "notes.txt", "no", "data/b.txt", "4",
		"__MACOSX/dir/a.csv", "no", "._z.csv", "no", "~$book.xlsx", "no", "c.csv.gz", string(gzipped("5")),
		"book.xlsx", workbook, "inner.zip", string(zipped("d.csv", "6")), "other.zip", string(zipped("e.csv", "no")),
	), "z.CSV=1", "a.csv=2", "a.csv=3", "b.txt=4", "c.csv=5", "book.xlsx="+workbook, "d.csv=6")
	wantPlain(t, s, "a.zip.gz", gzipped(string(zipped("a.csv", rows))), "a.csv="+rows)
	wantPlain(t, s, "no extension", zipped("a.csv", rows, "a.csv", ""), "a.csv="+rows, "a.csv=")
	wantPlain(t, s, "book.xlsx", []byte(workbook), "book.xlsx="+workbook)
	wantPlain(t, s, "a.csv", []byte(rows), "a.csv="+rows)
	wantPlain(t, s, "padded.zip", slices.Concat(zipped("a.csv", rows), make([]byte, 500)), "a.csv="+rows)
	wantPlain(t, settings(t, "{}", nil), "a.zip", zipped("a.csv", rows), "a.zip="+string(zipped("a.csv", rows)))
}

func TestAMembersNameIsNeverAPath(t *testing.T) {
	wantPlain(t, settings(t, `unpack: "*"`, nil), "a.zip",
		zipped("../../a", "1", "/etc/b", "2", `C:\in\c`, "3", "d\x00\n", "4", "caf\x82", "5", "x/..", "no"),
		"a=1", "b=2", "c=3", "d\uFFFD\uFFFD=4", "café=5")
}

func rawMember(header zip.FileHeader, content string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	to, _ := w.CreateRaw(&header)
	_, _ = io.WriteString(to, content)
	_ = w.Close()
	return out.Bytes()
}

func TestZipRefusals(t *testing.T) {
	s, whole := settings(t, `unpack: "*.csv"`, nil), zipped("a.csv", rows)
	link := zip.FileHeader{Name: "a.csv"}
	link.SetMode(fs.ModeSymlink)
	for want, content := range map[string][]byte{
		"no member of the zip matches *.csv: it has a.txt and 1 more": zipped("a.txt", "", "b.txt", ""),
		"no files in it":                     zipped(),
		"not a whole zip":                    whole[:len(whole)-1],
		"cut short or damaged":               nil,
		"such as a second zip":               slices.Concat(whole, zipped("b.csv", rows)),
		"before or after":                    slices.Concat(whole, whole[:40]),
		"member a.csv: it is locked":         rawMember(zip.FileHeader{Name: "a.csv", Flags: encryptedFlag}, ""),
		"member a.csv: it is compressed by":  rawMember(zip.FileHeader{Name: "a.csv", Method: 9}, ""),
		"member a.csv: it is a link":         rawMember(link, ""),
		"member a.csv: it is damaged":        rawMember(zip.FileHeader{Name: "a.csv", CRC32: 1, CompressedSize64: 1, UncompressedSize64: 1}, "x"),
		"does not match its size":            rawMember(zip.FileHeader{Name: "a.csv", CompressedSize64: 2, UncompressedSize64: 1}, "xx"),
		"member b.csv.gz: its gzip data is":  zipped("a.csv", rows, "b.csv.gz", string(gzipped(rows)[:20])),
		"member a.csv.pgp: it is an OpenPGP": zipped("a.csv.pgp", "\x85\x01"),
		"name is longer":                     zipped(strings.Repeat("a", longestName)+".csv", ""),
	} {
		wantRefused(t, s, "a.zip", content, want)
	}
}

func TestDamagedZipNeverGivesOtherContent(t *testing.T) {
	wantSameOrRefused(t, settings(t, `unpack: "*"`, nil), "a.zip", zipped("a.csv", rows), 0, func(got []string) bool {
		return len(got) == 1 && strings.HasSuffix(got[0], "="+rows) // no checksum covers a name
	})
}

func TestZipsOfTheRealZip(t *testing.T) {
	if _, err := exec.LookPath("zip"); err != nil {
		t.Skip("zip is not installed")
	}
	made := func(args ...string) []byte {
		command := exec.Command("zip", append(args, "out.zip", "a.csv")...)
		command.Dir, command.Stdin = t.TempDir(), strings.NewReader("a comment")
		err := errors.Join(os.WriteFile(filepath.Join(command.Dir, "a.csv"), []byte(rows), 0o600), command.Run())
		content, readErr := os.ReadFile(filepath.Join(command.Dir, "out.zip"))
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		return content
	}
	s := settings(t, `unpack: "*.csv"`, nil)
	for _, option := range []string{"-0", "-9", "-z", "-fz", "-fd"} { // the last three: a comment, zip64, data descriptors
		wantPlain(t, s, option+".zip", made(option), "a.csv="+rows)
	}
	wantRefused(t, s, "a.zip", slices.Concat(made("-fz"), made("-fz")), "zip")
	wantRefused(t, s, "a.zip", made("-P", "secret"), "member a.csv: it is locked")
}

func TestLimits(t *testing.T) {
	s := settings(t, `{unpack: "*", unpack_limits: {size: 1000, members: 3, depth: 2}}`, nil)
	text := func(n int) string { return strings.Repeat("x", n) }
	wantPlain(t, s, "a.gz", gzipped(text(1000)), "a="+text(1000))
	wantPlain(t, s, "a.zip", zipped("a", text(500), "b", text(500), "c", ""), "a="+text(500), "b="+text(500), "c=")
	wantRefused(t, s, "a.gz", gzipped(text(1001)), "raise the trigger's unpack_limits.size")
	wantRefused(t, s, "a.zip", zipped("a", text(600), "b.gz", string(gzipped(text(401)))), "unpack_limits.size")
	wantRefused(t, s, "a.zip", zipped("a", "", "b.zip", string(zipped("c", "", "d", ""))), "more than 3 members")
	wantRefused(t, s, "a.gz", gzipped(string(gzipped(string(gzipped(rows))))), "unpack_limits.depth")
}

// counted is a file that counts what is read of it.
type counted struct {
	io.ReaderAt
	bytes int
}

func (c *counted) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

func TestLimitsRefuseEarly(t *testing.T) {
	var many bytes.Buffer
	w := zip.NewWriter(&many)
	for i := range 50_000 {
		_, _ = w.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i)})
	}
	_ = w.Close()
	s := settings(t, `{unpack: "*", unpack_limits: {size: 1MB, members: 10}}`, nil)
	for name, content := range map[string][]byte{
		"many members":  many.Bytes(),
		"declared size": rawMember(zip.FileHeader{Name: "a", UncompressedSize64: 1 << 63}, ""),
		"endless gzip":  bytes.Repeat(gzipped(strings.Repeat("x", 1<<20)), 2000),
	} {
		from, scratch := &counted{ReaderAt: bytes.NewReader(content)}, &memory{}
		_, err := s.Unwrap(t.Context(), "a", io.NewSectionReader(from, 0, int64(len(content))), scratch)
		if err == nil || !strings.Contains(err.Error(), "unpack_limits") || from.bytes > 300_000 || scratch.Size() > 1_000_001 {
			t.Errorf("%s: %v, after reading %d bytes and writing %d", name, err, from.bytes, scratch.Size())
		}
	}
}

// void is a scratch that keeps nothing, and fails if told to.
type void struct {
	size int64
	err  error
}

func (v *void) Size() int64                           { return v.size }
func (v *void) ReadAt(p []byte, _ int64) (int, error) { return len(p), nil }

func (v *void) Write(p []byte) (int, error) {
	v.size += int64(len(p))
	return len(p), v.err
}

func wantFlatMemory(t *testing.T, s Settings, content []byte, size int64) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	plain, err := s.Unwrap(t.Context(), "a", section(content), &void{})
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || plain[0].Content.Size() != size || used > 2<<20 {
		t.Errorf("allocated %d bytes: %v", used, err)
	}
}

func TestMemoryIsFlat(t *testing.T) {
	large := strings.Repeat(rows, 1<<20)
	for _, content := range [][]byte{gzipped(large), zipped("a", large)} {
		wantFlatMemory(t, settings(t, `unpack: "*"`, nil), content, int64(len(large)))
	}
}

func TestTheMachinesTroubleIsNoRefusal(t *testing.T) {
	s, full := settings(t, `unpack: "*"`, nil), errors.New("the disk is full")
	ended, end := context.WithCancel(t.Context())
	end()
	for _, content := range [][]byte{gzipped(rows), zipped("a", rows)} {
		if _, err := s.Unwrap(t.Context(), "a", section(content), &void{err: full}); !errors.Is(err, full) {
			t.Errorf("with a full disk: %v", err)
		}
		if _, err := s.Unwrap(ended, "a", section(content), &memory{}); !errors.Is(err, context.Canceled) {
			t.Errorf("after a stop: %v", err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(gzipped(rows))
	f.Add(zipped("d/a.csv", rows, "b.gz", string(gzipped(rows)), "c.zip", string(zipped("d", rows))))
	s := settings(f, `{unpack: "*", unpack_limits: {size: 100KB, members: 20}}`, nil)
	f.Fuzz(func(t *testing.T, content []byte) {
		plain, err := s.Unwrap(t.Context(), "a", section(content), &memory{})
		if (err == nil) == (len(plain) == 0) {
			t.Fatalf("%d files, and %v", len(plain), err)
		}
		for _, file := range plain {
			if file.Name == "" || file.Name[0] == '.' || strings.ContainsAny(file.Name, "/\\\x00") || file.Content.Size() > 100_000 {
				t.Fatalf("%q, of %d bytes", file.Name, file.Content.Size())
			}
		}
	})
}
