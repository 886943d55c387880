//go:build unix

// Package pgtest starts a throwaway PostgreSQL server on loopback.
package pgtest

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	_ "github.com/lib/pq" // the driver

	"github.com/chute/chute/internal/testkit/porttest"
)

// Server is a running server. It ends with the test that started it.
type Server struct {
	t         testing.TB
	bin, dir  string
	port      int
	owner     *syscall.Credential
	databases atomic.Int32
}

// Start starts a server, or skips the test if PostgreSQL is not installed.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, bin: findPrograms(t), port: porttest.Free(t)}
	dir, err := os.MkdirTemp("", "chute-postgres-") //nolint:usetesting // another user can't enter t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	s.dir = dir
	t.Cleanup(func() {
		_ = s.command("pg_ctl", "stop", "--mode=immediate").Run() // it may be stopped already
		os.RemoveAll(dir)
	})
	// PostgreSQL refuses to run as root.
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			t.Fatal(err)
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(dir, uid, gid); err != nil {
			t.Fatal(err)
		}
	}
	s.run("initdb", "--username=chute", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	s.Resume()
	return s
}

func findPrograms(t testing.TB) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(slices.Max(found))
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		t.Skip("PostgreSQL is not installed: there is no initdb")
	}
	return filepath.Dir(path)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.bin, program), append(args, "--pgdata="+filepath.Join(s.dir, "data"))...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return command
}

func (s *Server) run(program string, args ...string) {
	s.t.Helper()
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.t.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
}

// Stop ends the server as a crash would.
func (s *Server) Stop() { s.run("pg_ctl", "stop", "--mode=immediate") }

// Resume starts a stopped server on the same port.
func (s *Server) Resume() {
	options := fmt.Sprintf("-c listen_addresses=127.0.0.1 -c port=%d -c unix_socket_directories= -c fsync=off", s.port)
	s.run("pg_ctl", "start", "--wait", "--log="+filepath.Join(s.dir, "log"), "--options="+options)
}

// NewDatabase creates an empty database, and returns its URL.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	url := func(name string) string {
		return fmt.Sprintf("postgres://chute@127.0.0.1:%d/%s?sslmode=disable", s.port, name)
	}
	name := fmt.Sprint("test", s.databases.Add(1))
	db, err := sql.Open("postgres", url("postgres"))
	if err == nil {
		defer db.Close()
		_, err = db.Exec("CREATE DATABASE " + name)
	}
	if err != nil {
		t.Fatal(err)
	}
	return url(name)
}
