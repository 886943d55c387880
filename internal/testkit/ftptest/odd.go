package ftptest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chute/chute/internal/testkit/inetd"
)

// Dialect is how an Odd server lists.
type Dialect string

// The dialects. A DOS server is like IIS: its LIST takes no options.
const (
	MLSD Dialect = "MLSD"
	Unix Dialect = "Unix"
	DOS  Dialect = "DOS"
)

// Odd is a small FTP server that does what its Hook says. Like most, it lets a
// rename overwrite.
type Odd struct {
	Address string
	dialect Dialect

	mu       sync.Mutex
	hook     Hook
	commands []string
}

// Hook sees each request first, and returns true if it has dealt with it. The
// greeting is a request with the verb "HELLO".
type Hook func(r *Request) (done bool)

// Request is one command, on its connection.
type Request struct {
	Verb, Argument string

	ctx      context.Context
	control  net.Conn
	passive  net.Listener
	dir      string
	renaming string
}

// StartOdd starts a server, which ends with the test.
func StartOdd(t testing.TB, dialect Dialect) *Odd {
	t.Helper()
	s := &Odd{dialect: dialect}
	server, err := inetd.Serve(func(ctx context.Context, conn *net.TCPConn) {
		s.serve(&Request{Verb: "HELLO", ctx: ctx, control: conn, dir: "/"})
	})
	must(t, err)
	t.Cleanup(server.Close)
	s.Address = server.Addr()
	return s
}

// On replaces the hook. With nil, the server behaves.
func (s *Odd) On(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Commands returns the requests so far that have one of the verbs, or else all.
func (s *Odd) Commands(verbs ...string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.commands), func(command string) bool {
		verb, _, _ := strings.Cut(command, " ")
		return len(verbs) > 0 && !slices.Contains(verbs, verb)
	})
}

func (s *Odd) serve(r *Request) {
	defer r.closePassive()
	for lines := bufio.NewScanner(r.control); ; r.Verb, r.Argument, _ = strings.Cut(lines.Text(), " ") {
		s.mu.Lock()
		hook := s.hook
		s.commands = append(s.commands, r.Verb+" "+r.Argument)
		s.mu.Unlock()
		if hook == nil || !hook(r) {
			s.answer(r)
		}
		if !lines.Scan() {
			return
		}
	}
}

// Reply sends a reply, such as "226 Done".
func (r *Request) Reply(reply string) { fmt.Fprint(r.control, reply, "\r\n") }

// HangUp closes the control connection.
func (r *Request) HangUp() { r.control.Close() }

// Freeze says nothing more until the client gives up.
func (r *Request) Freeze() { _, _ = io.Copy(io.Discard, r.control) }

// Path is the file that the request names.
func (r *Request) Path() string {
	path := r.Argument
	if r.Verb == "LIST" {
		path = strings.TrimPrefix(strings.TrimPrefix(path, "-a"), " ")
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

// Transfer says 150, and lends out the data connection. The final reply is the caller's.
func (r *Request) Transfer(use func(data net.Conn)) {
	defer r.closePassive()
	passive := r.passive
	defer context.AfterFunc(r.ctx, func() { passive.Close() })()
	if data, err := passive.Accept(); err == nil {
		defer data.Close()
		r.Reply("150 Here it comes")
		use(data)
	}
}

// Send transfers content, and ends with the given reply.
func (r *Request) Send(content, reply string) {
	r.Transfer(func(data net.Conn) { fmt.Fprint(data, content) })
	r.Reply(reply)
}

// Listen opens a port for the next transfer.
func (r *Request) Listen() (port int) {
	r.closePassive()
	var err error
	if r.passive, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		panic(err)
	}
	return r.passive.Addr().(*net.TCPAddr).Port
}

func (r *Request) closePassive() {
	if r.passive != nil {
		r.passive.Close()
	}
}

func (s *Odd) answer(r *Request) {
	reply, err := s.obey(r)
	if err != nil {
		reply = "550 That failed"
	}
	r.Reply(reply)
}

var fixedReplies = map[string]string{
	"HELLO": "220 Hello", "USER": "331 And the password?", "TYPE": "200 Fine", "NOOP": "200 Fine", "QUIT": "221 Bye",
}

func (s *Odd) obey(r *Request) (reply string, err error) {
	send := func(content string, err error) (string, error) {
		if err == nil {
			r.Transfer(func(data net.Conn) { fmt.Fprint(data, content) })
		}
		return "226 Done", err
	}
	switch r.Verb {
	case "PASS":
		if r.Argument != Password {
			return "530 " + r.Argument + " is not the password", nil
		}
		return "230 Welcome", nil
	case "FEAT":
		if s.dialect == MLSD {
			return "211-Features\r\n MLST type*;size*;modify*;\r\n211 End", nil
		}
	case "PWD":
		return `257 "` + strings.ReplaceAll(r.dir, `"`, `""`) + `" it is`, nil
	case "CWD":
		if _, err = os.Stat(r.Path() + "/."); err == nil {
			r.dir = r.Path()
		}
		return "250 Done", err
	case "EPSV":
		return fmt.Sprintf("229 Passive (|||%d|)", r.Listen()), nil
	case "LIST", "MLSD":
		if s.dialect == DOS && strings.HasPrefix(r.Argument, "-") {
			return "550 The system cannot find the file specified.", nil
		}
		return send(s.Listing(r.Path()))
	case "MLST":
		info, err := os.Lstat(r.Path())
		if err != nil {
			return "", err
		}
		return "250-Facts\r\n " + s.line(info, r.Path()) + "250 End", nil
	case "RETR":
		content, err := os.ReadFile(r.Path())
		return send(string(content), err)
	case "STOR":
		file, err := os.Create(r.Path())
		if err != nil {
			return "", err
		}
		defer file.Close()
		r.Transfer(func(data net.Conn) { _, err = io.Copy(file, data) })
		return "226 Done", err
	case "RNFR":
		r.renaming = r.Path()
		_, err = os.Lstat(r.renaming)
		return "350 To what?", err
	case "RNTO":
		return "250 Done", os.Rename(r.renaming, r.Path())
	case "DELE":
		return "250 Done", os.Remove(r.Path())
	case "MKD":
		return "257 Done", os.Mkdir(r.Path(), 0o700)
	}
	if reply, ok := fixedReplies[r.Verb]; ok {
		return reply, nil
	}
	return "500 Unknown command", nil
}

// Listing is the lines for a folder's entries, or for one file.
func (s *Odd) Listing(path string) (string, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		return s.line(info, info.Name()), nil
	}
	entries, err := os.ReadDir(path)
	var lines strings.Builder
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			lines.WriteString(s.line(info, info.Name()))
		}
	}
	return lines.String(), err
}

func (s *Odd) line(info fs.FileInfo, name string) string {
	pick := func(file, dir, link string) string {
		return map[fs.FileMode]string{0: file, fs.ModeDir: dir, fs.ModeSymlink: link}[info.Mode().Type()]
	}
	size, modified := fmt.Sprint(info.Size()), info.ModTime().UTC()
	switch s.dialect {
	case MLSD:
		return fmt.Sprintf("type=%s;size=%s;modify=%s; %s\r\n", pick("file", "dir", "OS.unix=slink:/there"), size, modified.Format("20060102150405"), name)
	case DOS:
		return fmt.Sprintf("%s %s %s\r\n", modified.Format("01-02-06  03:04PM"), pick(fmt.Sprintf("%20s", size), "      <DIR>         ", "   <SYMLINK>        "), name)
	}
	layout := "Jan _2 15:04"
	if time.Since(modified) > 182*24*time.Hour {
		layout = "Jan _2  2006"
	}
	return fmt.Sprintf("%srw-r--r--   1 owner group %8s %s %s\r\n", pick("-", "d", "l"), size, modified.Format(layout), name)
}
