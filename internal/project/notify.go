package project

// Notify is an item of `notify` in chute.yaml.
type Notify struct{}

// Expect is an item of a flow's `expect`.
type Expect struct{}

func (p *Project) resolveNotify() error { return nil }

func (f *Flow) resolveExpect() error { return nil }
