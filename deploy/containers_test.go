//go:build linux && packaging

package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/internal/testkit/porttest"
)

func TestComposeFile(t *testing.T) {
	need(t, "docker-compose")
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("compose")))
	check(t, os.RemoveAll(filepath.Join(dir, ".env")))
	config := []string{"env", "DOCKER_HOST=unix://" + dir + "/none", "docker-compose", "--file", filepath.Join(dir, "compose.yaml"), "config"}
	refusal, _ := command(nil, config...).CombinedOutput()
	wantIn(t, string(refusal), "set it in .env")

	run(t, "bash", "-ec", `cd "$0"; `+documented(t, "compose"), dir)
	wantIn(t, run(t, config...), "stop_grace_period: 45s")
}

// A real API server checks the manifests' fields, and their pods against the "restricted" standard. Nothing runs a pod.
func TestManifestsOnAnAPIServer(t *testing.T) {
	need(t, "etcd", "kube-apiserver", "kubectl")
	dir := t.TempDir()
	loopback := func() string { return fmt.Sprint("http://127.0.0.1:", porttest.Free(t)) }
	etcd, peer, port := loopback(), loopback(), fmt.Sprint(porttest.Free(t))
	start(t, command(nil, "etcd", "--data-dir="+dir+"/etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer))

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	token := rand.Text()
	check(t, os.WriteFile(dir+"/key", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	check(t, os.WriteFile(dir+"/tokens", []byte(token+",admin,admin,system:masters"), 0o600))
	start(t, command(nil, "kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+dir, "--token-auth-file="+dir+"/tokens",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--service-account-issuer=test", "--service-account-key-file="+dir+"/key", "--service-account-signing-key-file="+dir+"/key"))

	env := []string{"KUBECONFIG=" + dir + "/config", "KUBECACHEDIR=" + dir, "PATH=" + filepath.Dir(binary(t)) + ":" + os.Getenv("PATH")}
	check(t, os.WriteFile(dir+"/config", fmt.Appendf(nil, `current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %s}}]`, port, token), 0o600))
	eventually(t, "the API server", func() bool { return command(env, "kubectl", "get", "--raw=/readyz").Run() == nil })

	check(t, os.CopyFS(dir+"/deploy/kubernetes", os.DirFS("kubernetes")))
	sh := func(script string) string { return output(t, command(env, "bash", "-ec", `cd "$0"; `+script, dir)) }
	sh(`kubectl() { command kubectl --warnings-as-errors "$@"; }; ` + documented(t, "kubernetes"))

	// The server accepts a pod that names what does not exist.
	const pod = "kubectl get --namespace=chute deployment chute --output=jsonpath="
	for kind, path := range map[string]string{
		"configmap": "{..configMap.name}", "secret": "{..secretName} {..secretRef.name}", "persistentvolumeclaim": "{..claimName}",
	} {
		sh(fmt.Sprintf("names=$(%s'%s'); test -n \"$names\"; kubectl get --namespace=chute %s $names", pod, path, kind))
	}
	given := sh("kubectl get --namespace=chute secret chute-environment --output=jsonpath={.data}")
	for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(read(t, "kubernetes/chute.yaml"), -1) {
		wantIn(t, given, `"`+variable[1]+`"`)
	}
}

// Buildah builds the Dockerfile as it stands, but on a stand-in for the Go image: Debian, with this machine's Go.
func TestImage(t *testing.T) {
	need(t, "buildah")
	root, store := debian(t), t.TempDir()
	buildah := func(args ...string) string {
		global := []string{"buildah", "--root=" + store + "/root", "--runroot=" + store + "/run", "--storage-driver=overlay"}
		return strings.TrimSpace(output(t, command([]string{"BUILDAH_ISOLATION=chroot"}, append(global, args...)...)))
	}
	goEnv := func(name string) string { return strings.TrimSpace(run(t, "go", "env", name)) }
	run(t, "go", "mod", "download")

	base := buildah("from", "scratch")
	buildah("add", base, root, "/")
	buildah("config", "--env=PATH=/usr/local/go/bin:/usr/bin:/bin", "--env=GOPROXY=off", "--env=GOMODCACHE=/modules", "--env=GOCACHE=/cache", base)
	buildah("commit", "--rm", base, regexp.MustCompile(`\S+/golang:\S+`).FindString(read(t, "Dockerfile")))
	buildah("build", "--pull-never", "--file=Dockerfile", "--build-arg=VERSION=v1.0.0", "--tag=chute",
		"--volume="+goEnv("GOROOT")+":/usr/local/go:ro", "--volume="+goEnv("GOMODCACHE")+":/modules", "--volume="+goEnv("GOCACHE")+":/cache", "..")

	container := buildah("from", "--pull-never", "chute")
	files := buildah("mount", container)
	defer buildah("rm", container)
	want(t, "owners", run(t, "stat", "--format=%u %a", files+"/usr/bin/chute", files+"/var/lib/chute", files+"/tmp"), "0 755\n65532 700\n0 1777")
	wantIn(t, read(t, files+"/etc/ssl/certs/ca-certificates.crt"), "BEGIN CERTIFICATE")
	wantIn(t, buildah("run", container, "chute", "version"), "chute v1.0.0,")

	data := t.TempDir()
	check(t, os.Chown(data, 65532, 65532))
	inImage := []string{"run", "--cap-drop=ALL", "--env=TZ=Asia/Kathmandu", "--env=CHUTE_NATS_LISTEN=off", "--volume=" + data + ":/etc/chute", container, "chute"}
	c := chute(func(args ...string) string { return buildah(append(inImage, args...)...) })
	c("init")
	run(t, "sh", "-c", `cd "$0"; cp samples/1-acme.csv inbox`, data)
	c("run", "--once")
	wantIn(t, c("tail", "risk.review"), "1249.00,1-acme.csv")
	started := objects[struct{ Started time.Time }](t, c("runs", "list", "--json"))[0].Started
	wantIn(t, c("runs", "list"), started.In(time.FixedZone("Kathmandu", (5*60+45)*60)).Format("15:04"))
	want(t, "files that the image's user does not own", run(t, "find", data, "!", "-uid", "65532"), "")
}
