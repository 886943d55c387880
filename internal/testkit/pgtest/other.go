//go:build !unix

package pgtest

import "testing"

// Server can't be started here.
type Server struct{}

// Start skips the test.
func Start(t testing.TB) *Server {
	t.Skip("the tests start PostgreSQL only on Unix")
	return nil
}

// NewDatabase is never reached.
func (*Server) NewDatabase(testing.TB) string { return "" }
