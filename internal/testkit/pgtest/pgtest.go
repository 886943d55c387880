//go:build unix

// Package pgtest starts a throwaway PostgreSQL server on loopback.
package pgtest

import (
	"database/sql"
	"errors"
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
	options   string
	owner     *syscall.Credential
	databases atomic.Int32
}

// Start starts a server, or skips the test if PostgreSQL is not installed.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := Launch(porttest.Free(t), "-c fsync=off")
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	s.t = t
	t.Cleanup(s.Close)
	return s
}

// Launch starts a server outside a test, with more options for postgres.
func Launch(port int, options string) (s *Server, err error) {
	s = &Server{port: port, options: options}
	if s.bin, err = findPrograms(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "chute-postgres-"); err != nil { // another user can't enter t.TempDir
		return nil, err
	}
	if err = s.giveAway(); err == nil {
		err = s.run("initdb", "--username=chute", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	}
	if err == nil {
		err = s.start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// giveAway finds another owner for the server, as PostgreSQL refuses to run as root.
func (s *Server) giveAway() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

// Close ends the server, and removes its data.
func (s *Server) Close() {
	_ = s.run("pg_ctl", "stop", "--mode=immediate") // it may be stopped already
	os.RemoveAll(s.dir)
}

func findPrograms() (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(slices.Max(found)), nil
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		return "", fmt.Errorf("PostgreSQL is not installed: %w", err)
	}
	return filepath.Dir(path), nil
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.bin, program), append(args, "--pgdata="+filepath.Join(s.dir, "data"))...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return command
}

func (s *Server) run(program string, args ...string) error {
	output, err := s.command(program, args...).CombinedOutput()
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, log)
	}
	return nil
}

func (s *Server) start() error {
	options := fmt.Sprintf("-c listen_addresses=127.0.0.1 -c port=%d -c unix_socket_directories= %s", s.port, s.options)
	return s.run("pg_ctl", "start", "--wait", "--log="+filepath.Join(s.dir, "log"), "--options="+options)
}

// Stop ends a test's server as a crash would.
func (s *Server) Stop() {
	if err := s.run("pg_ctl", "stop", "--mode=immediate"); err != nil {
		s.t.Fatal(err)
	}
}

// Resume starts a stopped server on the same port.
func (s *Server) Resume() {
	if err := s.start(); err != nil {
		s.t.Fatal(err)
	}
}

// URL is that of a database. The one named postgres is always there.
func (s *Server) URL(name string) string {
	return fmt.Sprintf("postgres://chute@127.0.0.1:%d/%s?sslmode=disable", s.port, name)
}

// NewDatabase creates an empty database, and returns its URL.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", s.databases.Add(1))
	db, err := sql.Open("postgres", s.URL("postgres"))
	if err == nil {
		defer db.Close()
		_, err = db.Exec("CREATE DATABASE " + name)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s.URL(name)
}

// Program is the path of one of PostgreSQL's programs, like pg_dump.
func (s *Server) Program(name string) string { return filepath.Join(s.bin, name) }

// Snapshot copies a test's server as a replica that lags would have it. failOver
// ends the server, and starts the copy in its place.
func (s *Server) Snapshot() (failOver func()) {
	data, replica := filepath.Join(s.dir, "data"), filepath.Join(s.dir, "replica")
	copying := exec.Command(s.Program("pg_basebackup"), "--dbname="+s.URL("postgres"), "--pgdata="+replica, "--checkpoint=fast", "--no-sync")
	copying.Dir, copying.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	if output, err := copying.CombinedOutput(); err != nil {
		s.t.Fatalf("pg_basebackup: %v\n%s", err, output)
	}
	return func() {
		s.Stop()
		if err := errors.Join(os.RemoveAll(data), os.Rename(replica, data)); err != nil {
			s.t.Fatal(err)
		}
		s.Resume()
	}
}
