package ledger

func (s *script) tally() {}
