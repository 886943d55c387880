package main

import (
	"strings"
	"testing"
)

func TestMutationsStillApply(t *testing.T) {
	for name, m := range mutations {
		if _, err := m.overlay(t.TempDir()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	stale := mutation{file: "go.mod", old: "text that has gone"}
	if _, err := stale.overlay(t.TempDir()); err == nil || !strings.Contains(err.Error(), "0 times") {
		t.Errorf("got %v", err)
	}
}

func TestSoakTellsALeakFromWarmingUpAndSpikes(t *testing.T) {
	const goroutines = 2
	for name, c := range map[string]struct {
		value func(i int) int
		flat  bool
	}{
		"warming up":      {func(i int) int { return min(40+i, 80) }, true},
		"late spikes":     {func(i int) int { return 80 + i/500*(i%5/4)*300 }, true},
		"one in a minute": {func(i int) int { return 80 + i/12 }, false},
	} {
		samples := make([]sample, samplesInASoak)
		for i := range samples {
			samples[i][goroutines] = float64(c.value(i))
		}
		if medians := quarters(samples, goroutines); gauges[goroutines].isFlat(medians) != c.flat {
			t.Errorf("%s: flat should be %v for %v", name, c.flat, medians)
		}
	}
}
