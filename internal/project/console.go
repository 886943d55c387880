package project

// Console is `console` in chute.yaml.
type Console struct {
	Listen string `yaml:"listen"`
}

func (c *Console) resolve(string) error { return nil }
