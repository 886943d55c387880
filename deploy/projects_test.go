//go:build linux

package deploy

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"go.yaml.in/yaml/v3"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/internal/testkit/porttest"
)

// secret begins with a digit, as one in hex may.
const secret = "5f0c1e2d3b4a59687766554433221100"

var built sync.Once

func binary(t *testing.T) string {
	path := filepath.Join(scratch, "chute")
	built.Do(func() { run(t, "go", "build", "-buildvcs=false", "-o", path, "../cmd/chute") })
	return path
}

// container is a daemon with a container's chute.yaml, in which only paths and addresses are replaced.
type container struct {
	chute
	console string
	stop    func() error
}

func startContainer(t *testing.T, project string, env []string, replacements ...string) container {
	dir, address, program := t.TempDir(), fmt.Sprint("127.0.0.1:", porttest.Free(t)), binary(t)
	replacer := strings.NewReplacer(append(replacements, "/var/lib/chute", t.TempDir(), "0.0.0.0:8420", address)...)
	check(t, os.WriteFile(filepath.Join(dir, "chute.yaml"), []byte(replacer.Replace(read(t, project))), 0o600))
	return container{
		chute: func(args ...string) string {
			return output(t, command(env, append([]string{program, "-C", dir}, args...)...))
		},
		console: "http://" + address,
		stop:    start(t, command(env, program, "-C", dir, "run")),
	}
}

// await asks as a kubelet does, which names the pod's address as the host.
func (c container) await(t *testing.T, path string) {
	eventually(t, path, func() bool {
		request, err := http.NewRequest(http.MethodGet, c.console+path, nil)
		check(t, err)
		request.Host = "192.0.2.7:8420"
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func drop(t *testing.T, files, name, content string) {
	check(t, os.MkdirAll(filepath.Join(files, "inbox"), 0o700))
	check(t, os.WriteFile(filepath.Join(files, "inbox", name), []byte(content), 0o600))
	check(t, os.WriteFile(filepath.Join(files, "inbox", name+".done"), nil, 0o600))
}

func TestComposeProject(t *testing.T) {
	database := pgtest.Start(t).NewDatabase(t)
	var compose struct {
		Services map[string]struct{ Environment map[string]string }
	}
	text := regexp.MustCompile(`\$\{.*?\}`).ReplaceAllString(read(t, "compose/compose.yaml"), secret)
	check(t, yaml.Unmarshal([]byte(text), &compose))

	for name, value := range compose.Services["nats"].Environment {
		t.Setenv(name, value)
	}
	configured, err := server.ProcessConfigFile("compose/nats.conf")
	check(t, err)
	want(t, "NATS's token", configured.Authorization, secret)
	nats := natstest.Start(t, func(o *server.Options) { o.Authorization, o.JetStream = configured.Authorization, configured.JetStream })

	var env []string
	for name, value := range compose.Services["chute"].Environment {
		env = append(env, name+"="+value)
	}
	files := t.TempDir()
	c := startContainer(t, "compose/project/chute.yaml", env, "/var/spool/chute", files,
		"postgres://chute@postgres:5432/chute?sslmode=disable", database, "nats://nats:4222", nats.URL())
	c.await(t, "/readyz")
	drop(t, files, "a.csv", "n\n1\n")
	c.awaitRuns(t, 1)
	want(t, "the queue", c.chute("tail", "files"), `{"n":"1"}`)
	check(t, c.stop())
}

type probe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
}

func TestKubernetesProject(t *testing.T) {
	t.Parallel()
	var deployment struct {
		Spec struct {
			Replicas int
			Template struct {
				Spec struct {
					Containers []struct {
						Startup   probe `yaml:"startupProbe"`
						Liveness  probe `yaml:"livenessProbe"`
						Readiness probe `yaml:"readinessProbe"`
					}
				}
			}
		}
	}
	check(t, yaml.Unmarshal([]byte(read(t, "kubernetes/deployment.yaml")), &deployment))
	probes := deployment.Spec.Template.Spec.Containers[0]

	env := []string{
		"DATABASE_URL=" + pgtest.Start(t).NewDatabase(t), "NATS_URL=" + natstest.StartCluster(t, 3)[0].URL(),
		"NATS_TOKEN=" + secret, "CONSOLE_TOKEN=console" + secret, "METRICS_TOKEN=metrics" + secret,
	}
	// A Secret's file is a link, and read-only.
	keys, archive, files := t.TempDir(), t.TempDir(), t.TempDir()
	run(t, binary(t), "keys", "new", filepath.Join(keys, "..data"))
	check(t, os.Chmod(filepath.Join(keys, "..data"), 0o400))
	check(t, os.Symlink("..data", filepath.Join(keys, "archive.key")))

	pods := make([]container, deployment.Spec.Replicas)
	for i := range pods {
		pods[i] = startContainer(t, "kubernetes/chute.yaml", env,
			"keys/", keys+"/", "/mnt/archive", archive, "/var/spool/chute", files)
	}
	for _, pod := range pods {
		for _, p := range []probe{probes.Startup, probes.Liveness, probes.Readiness} {
			pod.await(t, p.HTTPGet.Path)
		}
	}
	// Whichever is left takes the next file.
	var sent string
	for i, pod := range pods {
		drop(t, files, fmt.Sprint(i, ".csv"), fmt.Sprintf("n\n%d\n", i))
		sent += fmt.Sprintf(`{"n":"%d"}`+"\n", i)
		pod.awaitRuns(t, i+1)
		check(t, pod.stop())
	}
	want(t, "the queue", pods[0].chute("tail", "files"), sent)
}
