//go:build !unix

package pgtest

import (
	"errors"
	"testing"
)

// Server can't be started here.
type Server struct{}

// Start skips the test.
func Start(t testing.TB) *Server {
	t.Skip("the tests start PostgreSQL only on Unix")
	return nil
}

// NewDatabase is never reached.
func (*Server) NewDatabase(testing.TB) string { return "" }

// Launch fails.
func Launch(int, string) (*Server, error) {
	return nil, errors.New("PostgreSQL is started only on Unix")
}

// URL is never reached.
func (*Server) URL(string) string { return "" }

// Close is never reached.
func (*Server) Close() {}

// Stop is never reached.
func (*Server) Stop() {}

// Resume is never reached.
func (*Server) Resume() {}
