package ftp_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chute/chute/internal/testkit/ftptest"
)

const removing = "settle: 0s, after: remove"

func oddInbox(t *testing.T, dialect ftptest.Dialect, settings string) (*ftptest.Odd, *inbox) {
	t.Parallel()
	server := ftptest.StartOdd(t, dialect)
	return server, newInbox(t, server.Address, settings)
}

func (in *inbox) date(name string, at time.Time) {
	must(in, os.Chtimes(filepath.Join(in.dir, name), at, at))
}

func TestAFaultEndsInAnErrorAndThenTheFileOnce(t *testing.T) {
	t.Parallel()
	halfThen := func(then func(*ftptest.Request, net.Conn), reply string) ftptest.Hook {
		return on("RETR", func(r *ftptest.Request) {
			r.Transfer(func(data net.Conn) { fmt.Fprint(data, "who"); then(r, data) })
			r.Reply(reply)
		})
	}
	sending := func(content, reply string) ftptest.Hook {
		return on("RETR", func(r *ftptest.Request) { r.Send(content, reply) })
	}
	reset := func(_ *ftptest.Request, data net.Conn) { _ = data.(*net.TCPConn).SetLinger(0) }
	for name, fault := range map[string]struct {
		hook ftptest.Hook
		want string
	}{
		"both connections are cut":      {halfThen(func(r *ftptest.Request, _ net.Conn) { r.HangUp() }, ""), "closed the connection"},
		"the data is cut, with a 226":   {sending("who", "226 Done"), "3 of the 5 bytes"},
		"the data is reset, with a 226": {halfThen(reset, "226 Done"), "broke off"},
		"the data freezes":              {halfThen(func(r *ftptest.Request, _ net.Conn) { r.Freeze() }, ""), "did not answer"},
		"more is sent than is listed":   {sending("wholesale", "226 Done"), "more than the 5 bytes"},
		"no final reply":                {on("RETR", func(r *ftptest.Request) { r.Transfer(func(data net.Conn) { fmt.Fprint(data, "whole") }) }), "did not answer"},
		"a 426 after the data":          {sending("whole", "426 Aborted"), "426 Aborted"},
		"a 451 after the data":          {sending("whole", "451 Local error"), "451 Local error"},
		"reading is forbidden":          {answering("RETR", "550 Failed to open file."), "let this user read"},
		"the server says nothing":       {on("HELLO", (*ftptest.Request).Freeze), "no greeting"},
		"the listing is in German":      {listing("-rw-r--r-- 1 0 0 5 Dez 02 11:59 a\r\n", "226 Done"), "can't read"},
	} {
		t.Run(name, func(t *testing.T) {
			server, in := oddInbox(t, ftptest.Unix, removing+", timeout: "+time.Duration(shortTimeout).String())
			in.write("a", "whole")
			server.On(fault.hook)
			wantError(t, in.once(0), fault.want)
			in.wantTaken()
			wantFiles(t, in.dir, "a=whole")
			server.On(nil)
			in.takes("a=whole")
			wantFiles(t, in.dir)
		})
	}
}

func TestACutDownloadIsTriedAgainInOrder(t *testing.T) {
	server, in := oddInbox(t, ftptest.MLSD, removing)
	in.write("a", "first")
	in.write("b", "second")
	var tries atomic.Int32
	server.On(func(r *ftptest.Request) bool {
		if r.Verb != "RETR" || tries.Add(1) > 1 {
			return false
		}
		r.Transfer(func(data net.Conn) { fmt.Fprint(data, "fi"); r.HangUp() })
		return true
	})
	in.takes("a=first", "b=second")
	wantFiles(t, in.dir)
}

func TestAFileThatIsWithdrawnUnreadIsNoLoss(t *testing.T) {
	server, in := oddInbox(t, ftptest.Unix, removing)
	in.write("a", "A")
	in.write("b", "B")
	server.On(func(r *ftptest.Request) bool {
		if r.Verb == "RETR" {
			_ = os.Remove(filepath.Join(in.dir, "a"))
		}
		return false
	})
	in.takes("b=B")
}

func TestALockedAccountIsNotTriedAsABusyServerIs(t *testing.T) {
	server, in := oddInbox(t, ftptest.Unix, removing)
	for reply, want := range map[string]string{
		"530 Too many failed login attempts":     "refused the login",
		"530 Maximum login tries exceeded":       "refused the login",
		"530 Login failed: too many connections": "lower `connections`",
	} {
		server.On(answering("PASS", reply))
		wantError(t, in.once(0), want)
	}
}

func TestAMailboxLosesNothing(t *testing.T) {
	t.Parallel()
	for _, dialect := range dialects {
		t.Run(string(dialect), func(t *testing.T) {
			server, in := oddInbox(t, dialect, removing)
			server.On(func(r *ftptest.Request) bool {
				if !slices.Contains([]string{"RETR", "SIZE", "MDTM", "MLST", "LIST", "RNFR"}, r.Verb) {
					return false
				}
				content, err := os.ReadFile(r.Path())
				if err != nil || os.Remove(r.Path()) != nil || r.Verb != "RETR" {
					return false
				}
				r.Send(string(content), "226 Done")
				return true
			})
			in.takes(in.fill(100)...)
			wantFiles(t, in.dir)
		})
	}
}

// fill makes files with one timestamp, and returns them in order.
func (in *inbox) fill(count int) (files []string) {
	now := time.Now()
	for i := range count {
		name := fmt.Sprintf("%03d.csv", i)
		in.write(name, name)
		in.date(name, now)
		files = append(files, name+"="+name)
	}
	return files
}

func TestFilesWithOneTimestampOrOddNamesComeOnce(t *testing.T) {
	onEachServer(t, func(t *testing.T, address string) {
		for _, after := range []string{"keep", "move, move_to: done"} {
			in := newInbox(t, address, "settle: 0s, after: "+after)
			var all []string
			for _, name := range slices.Sorted(slices.Values(oddNames)) {
				in.write(name, name)
				in.date(name, time.Unix(1e9, 0))
				all = append(all, name+"="+name)
			}
			all = append(all, in.fill(100)...)
			in.takes(all...)
			in.takes(all...)
			if slices.Sort(all); after == "keep" {
				wantFiles(t, in.dir, all...)
			} else {
				wantFiles(t, in.dir, "done=")
				wantFiles(t, in.dir+"/done", all...)
			}
		}
	})
}

func TestARemovalThatFailsTakesNothingTwice(t *testing.T) {
	server, in := oddInbox(t, ftptest.Unix, removing)
	in.write("a", "A")
	server.On(answering("DELE", "550 Permission denied."))
	for range 2 {
		wantError(t, in.once(0), "let this user delete")
		wantFiles(t, in.dir, "a=A")
	}
	server.On(nil)
	in.takes("a=A")
	wantFiles(t, in.dir)
}

func TestAnAccountThatCannotRenameStillRemoves(t *testing.T) {
	t.Parallel()
	in := newInbox(t, ftptest.StartVsftpd(t, ftptest.Options{Config: []string{"cmds_denied=RNFR"}}).Address, removing)
	in.write("a", "A")
	in.takes("a=A")
	wantFiles(t, in.dir)
}

func TestASlowUploadIsTakenWhole(t *testing.T) {
	for name, settings := range map[string]string{"it settles": "settle: 10ms, after: remove", "it is caught out": removing} {
		t.Run(name, func(t *testing.T) {
			server, in := oddInbox(t, ftptest.Unix, settings)
			in.write("a", "1")
			var listings atomic.Int32
			server.On(func(r *ftptest.Request) bool {
				if r.Verb == "LIST" && listings.Load() < 5 {
					in.write("a", "12345"[:listings.Add(1)])
				}
				return false
			})
			in.takes("a=12345")
			wantFiles(t, in.dir)
		})
	}
}

func TestARewriteWithinTheMinuteIsNotRemovedUnread(t *testing.T) {
	t.Parallel()
	for _, mayRename := range []bool{true, false} {
		t.Run(fmt.Sprint("may rename: ", mayRename), func(t *testing.T) {
			server, in := oddInbox(t, ftptest.Unix, removing)
			now := time.Now()
			upload := func(content string) { in.write("a", content); in.date("a", now) }
			upload("A")
			server.On(func(r *ftptest.Request) bool {
				if r.Verb == "RNFR" {
					upload("B")
					server.On(nil)
				}
				return !mayRename && answering("RNFR", "550 Permission denied.")(r)
			})
			in.takes("a=A", "a=B")
			wantFiles(t, in.dir)
		})
	}
}

func TestAClockFiveHoursOffChangesNothing(t *testing.T) {
	t.Parallel()
	for _, zone := range []string{"EAST-5", "WEST+5"} {
		in := newInbox(t, ftptest.StartVsftpd(t, ftptest.Options{Zone: zone}).Address, "settle: 0s")
		in.write("a", "A")
		in.date("a", time.Now().Add(-time.Minute))
		in.takes("a=A")
		in.write("b", "B")
		in.takes("a=A", "b=B")
		in.write("a", "C")
		in.takes("a=A", "b=B", "a=C")
	}
}

func TestAFileIsNotNewWhenItsTimeBecomesADay(t *testing.T) {
	for existing, want := range map[string][]string{"take": {"a=A"}, "ignore": nil} {
		t.Run(existing, func(t *testing.T) {
			server, in := oddInbox(t, ftptest.Unix, "settle: 0s, existing: "+existing)
			written := time.Now().UTC().AddDate(0, -5, 0)
			in.write("a", "A")
			in.date("a", written)
			in.takes(want...)
			server.On(listing("-rw-r--r-- 1 0 0 1 "+written.Format("Jan _2  2006")+" a\r\n", "226 Done"))
			in.takes(want...)
			if reads := server.Commands("RETR"); len(reads) != len(want) {
				t.Errorf("read %q", reads)
			}
		})
	}
}

func TestAPollOfKnownFilesAsksNothingOfEach(t *testing.T) {
	server, in := oddInbox(t, ftptest.Unix, "existing: ignore")
	var lines strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&lines, "-rw-r--r-- 1 0 0 1 Jan 02  2020 %d.csv\r\n", i)
	}
	server.On(listing(lines.String(), "226 Done"))
	in.takes()
	in.takes()
	if sent := server.Commands(); len(in.known) != 100_000 || len(sent) > 30 {
		t.Errorf("knows %d files after %d commands", len(in.known), len(sent))
	}
}
