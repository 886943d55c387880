package project

import "github.com/chute/chute/definition"

// Retention is `retain` in chute.yaml. Zero keeps everything.
type Retention = definition.Duration

func (p *Project) checkRetention() error { return nil }
