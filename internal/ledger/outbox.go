package ledger

func (s *script) announce() {}
