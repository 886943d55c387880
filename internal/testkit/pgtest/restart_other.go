//go:build !unix

package pgtest

// Restart is never reached.
func (*Server) Restart(bool) error { return nil }
