//go:build linux

package deploy

import (
	"regexp"
	"strconv"
	"testing"
)

// find returns the first group of a pattern's first match in a file.
func find(t *testing.T, file, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(read(t, file))
	if match == nil {
		t.Fatalf("%s has nothing like %s", file, pattern)
	}
	return match[1]
}

func TestImagesHaveTheVersionsThatAreTested(t *testing.T) {
	want(t, "Go", find(t, "Dockerfile", `golang:([\d.]+)`), find(t, "../go.mod", `\ngo (\d+\.\d+)`))
	want(t, "NATS", find(t, "compose/compose.yaml", `library/nats:([\d.]+)`), find(t, "../go.mod", `nats-server/v2 v(\d+\.\d+)`))
}

func TestChuteIsGivenTimeToStop(t *testing.T) {
	seconds := func(file, pattern string) int {
		n, err := strconv.Atoi(find(t, file, pattern))
		check(t, err)
		return n
	}
	needed := seconds("../docs/project.md", `in hand for up to (\d+) seconds`)
	for file, pattern := range map[string]string{
		"systemd/chute.service":      `TimeoutStopSec=(\d+)\n`,
		"compose/compose.yaml":       `stop_grace_period: (\d+)s`,
		"kubernetes/deployment.yaml": `terminationGracePeriodSeconds: (\d+)`,
	} {
		if given := seconds(file, pattern); given <= needed {
			t.Errorf("%s gives %d seconds, and chute needs over %d", file, given, needed)
		}
	}
}
