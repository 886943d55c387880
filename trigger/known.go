package trigger

// SHA256 is that of the file's bytes as they arrived. It is no hash if the file was never read.
func (k Known) SHA256() (string, error) {
	m, err := parseMemo(k.State)
	return m.sha256, err
}
