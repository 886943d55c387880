package ftp

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/chute/chute/internal/testkit/fixedseed"
)

var today = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func describe(items []item) (lines []string) {
	for _, it := range items {
		lines = append(lines, fmt.Sprintf("%c %d %s %v|%s", "fds"[it.kind], it.size, it.modified.Format(time.DateTime), it.tick, it.name))
	}
	return lines
}

// anyStyle lets one table hold the lines of LIST and of MLSD.
func anyStyle(line string) (item, bool) {
	if strings.Contains(line, "=") {
		return parseFacts(line)
	}
	return listParser(today)(line)
}

var goodLines = map[string]string{
	"-rw-r--r--    1 0        0              12 Jan 02 11:59 a.csv":           "f 12 2027-01-02 11:59:00 1m0s|a.csv",
	"-rw-r--r--+   1 ftp      ftp            12 Dec 31 23:59  two  words ":    "f 12 2026-12-31 23:59:00 1m0s| two  words ",
	"-rw-r--r--    1 ftp      ftp            12 Jan  3 01:00 clock ahead":     "f 12 2027-01-03 01:00:00 1m0s|clock ahead",
	"-rw-r--r--    1 ftp      ftp            12 Feb 29 01:00 leap":            "f 12 2024-02-29 01:00:00 1m0s|leap",
	"-rw-r--r--    1 ftp      ftp    5000000000 Feb 03  2001  old":            "f 5000000000 2001-02-03 00:00:00 24h0m0s| old",
	"-rw-r--r--    1 ftp      ftp            12 Feb  3 2001  padded after":    "f 12 2001-02-03 00:00:00 24h0m0s|padded after",
	"-rwx------ 1 Jo Doe Domain Users 7 Jan 2 10:00 9 Feb 3 10:00 x -> y":     "f 7 2027-01-02 10:00:00 1m0s|9 Feb 3 10:00 x -> y",
	"-rw-r--r-- 1 owner 12 2026-11-05 08:09 no group":                         "f 12 2026-11-05 08:09:00 1m0s|no group",
	"drwxr-sr-t    2 0        0            4096 Jan 02 11:59 sub":             "d 4096 2027-01-02 11:59:00 1m0s|sub",
	"lrwxrwxrwx    1 0        0               4 Jan 02 11:59 link -> /etc":    "s 4 2027-01-02 11:59:00 1m0s|link",
	"crw-rw-rw-    1 0        0          1,   3 Jan 02 11:59 null":            "s 3 2027-01-02 11:59:00 1m0s|null",
	"01-02-27  12:05AM                   12  caf\xe9.csv":                     "f 12 2027-01-02 00:05:00 1m0s| caf\xe9.csv",
	"11-30-2026  15:04       <DIR>          two words":                        "d 0 2026-11-30 15:04:00 1m0s|two words",
	"Type=File;Size=12;Modify=20270102115907.250;UNIX.owner=Jo Doe;  a; b=c;": "f 12 2027-01-02 11:59:07 1s| a; b=c;",
	"type=OS.unix=slink:/etc;size=4;modify=20270102115907; link":              "s 4 2027-01-02 11:59:07 1s|link",
	"type=cdir; /in": "s 0 0001-01-01 00:00:00 1s|/in",
	"-rw-r--r-- 1 0 0 12 Jan 02 11:59 two\nlines": "f 12 2027-01-02 11:59:00 1m0s|two\nlines",
}

func TestLinesAreRead(t *testing.T) {
	for line, want := range goodLines {
		items, err := parseListing("total 8\r\n"+line+"\r\n\r\n", anyStyle)
		if got := describe(items); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("%q gives %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestAListingIsWholeOrAnError(t *testing.T) {
	const good = "-rw-r--r-- 1 0 0 12 Jan 02 11:59 a"
	for _, bad := range []string{
		"-rw-r--r-- 1 0 0 12 Okt 02 11:59 b", "-rw-r--r-- 1 0 0 12 Feb 30 11:59 b", "-rw-r--r-- 1 0 0 -1 Jan 02 11:59 b",
		"-rw-r--r-- 1 0 0 12 Jan 02 11:59 ", "-????????? ? ? ? ? ? b", "31-12-26  12:05AM 12 b", "01-02-27  12:05AM 1,200 b",
		"b.csv", "total eclipse.csv", "ls: .: Permission denied", "Volume Unit    Referred Ext Used Recfm Lrecl BlkSz Dsorg Dsname",
		"type=file;modify=20270102115907; b", "type=file;size=1; b", "type=what;size=1;modify=20270102115907; b", "size=1; b",
	} {
		for _, end := range []string{"\r\n", "\n"} {
			if items, err := parseListing(good+end+bad+end+good+end, anyStyle); err == nil {
				t.Errorf("%q gives %q", bad, describe(items))
			}
		}
	}
	if _, err := parseListing(good+"\r\n"+good, anyStyle); err == nil {
		t.Error("a listing that is cut off passes")
	}
	if items, err := parseListing(good+"\n"+good+"\n"+good+"\r\n", anyStyle); len(items) != 3 {
		t.Errorf("mixed line ends give %q, %v", describe(items), err)
	}
}

func TestAnyFileComesBackFromItsLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := string(rapid.SliceOfN(rapid.SampledFrom([]byte("Jan 12:;=-><*\t\xe9\xff")), 1, 30).Draw(t, "name"))
		size := rapid.Int64Min(0).Draw(t, "size")
		at := today.Add(-time.Minute * time.Duration(rapid.IntRange(-24*60, 182*24*60).Draw(t, "age")))
		for line, parse := range map[string]lineParser{
			fmt.Sprintf("-rw-r--r-- 1 0 0 %8d %s %s", size, at.Format("Jan _2 15:04"), name):        listParser(today),
			fmt.Sprintf("%s %20d %s", at.Format("01-02-06  03:04PM"), size, name):                   listParser(today),
			fmt.Sprintf("size=%d;type=file;modify=%s; %s", size, at.Format("20060102150405"), name): parseFacts,
		} {
			if it, ok := parse(line); !ok || it.kind != file || it.name != name || it.size != size || !it.modified.Equal(at) {
				t.Fatalf("%q gives %+v", line, it)
			}
		}
	})
}

func FuzzListing(f *testing.F) {
	for line := range goodLines {
		f.Add(line + "\r\n" + line + "\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []lineParser{parseFacts, listParser(today)} {
			items, err := parseListing(text, parse)
			if err != nil {
				continue
			}
			var left []string // the lines that no item has accounted for yet
			for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
				left = append(left, strings.TrimSuffix(line, "\n"))
			}
			for _, it := range items {
				for isFiller(left[0]) {
					left = left[1:]
				}
				first, _, _ := strings.Cut(it.name, "\n")
				if first == "" || it.size < 0 || !strings.Contains(left[0], first) {
					t.Fatalf("%q gives %+v", left[0], it)
				}
				left = left[1+strings.Count(it.name, "\n"):]
			}
			if slices.ContainsFunc(left, func(line string) bool { return !isFiller(line) }) {
				t.Fatalf("%q was dropped", left)
			}
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, seed := range []string{"226 Done\r\n", "226\n", "211-Features\r\n MLST\r\n2110\r\n211 End\r\n", "22\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := &client{in: bufio.NewReader(strings.NewReader(text))}
		if r, err := c.readReply(); err == nil && !strings.HasPrefix(text, fmt.Sprintf("%3d", r.code)) {
			t.Fatalf("%q gives %+v", text, r)
		}
	})
}

func BenchmarkParse100000(b *testing.B) {
	text := strings.Repeat("-rw-r--r--    1 1001     1001       123456 Jan 02 11:59 payments-000001.csv\r\n", 100_000)
	for b.Loop() {
		if _, err := parseListing(text, listParser(today)); err != nil {
			b.Fatal(err)
		}
	}
}
