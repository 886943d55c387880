//go:build unix

package pgtest

// Restart stops the server, as a crash would or in good order, and starts it again.
func (s *Server) Restart(crash bool) error {
	mode := "--mode=fast"
	if crash {
		mode = "--mode=immediate"
	}
	if err := s.run("pg_ctl", "stop", mode); err != nil {
		return err
	}
	return s.start()
}
