//go:build linux && packaging

package deploy

import (
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"
)

// wantCards compares what the cards example gave with its expected.json.
func wantCards(t *testing.T, c chute) {
	t.Helper()
	var expected struct {
		Runs   map[string]string
		Queues map[string][]string
	}
	check(t, json.Unmarshal([]byte(read(t, "../examples/cards/expected.json")), &expected))
	if states := c.awaitRuns(t, len(expected.Runs)); !reflect.DeepEqual(states, expected.Runs) {
		t.Errorf("the runs are %v, want %v", states, expected.Runs)
	}
	queues := map[string][]string{}
	for _, message := range objects[struct{ Queue, Data string }](t, c("tail", "--json")) {
		queues[message.Queue] = append(queues[message.Queue], message.Data)
	}
	if !reflect.DeepEqual(queues, expected.Queues) {
		t.Errorf("the queues have\n%q\nwant\n%q", queues, expected.Queues)
	}
}

// Each step builds on the one before, as the manual does.
func TestService(t *testing.T) {
	m := boot(t, release(t, "1.0.0"))
	m.sh(documented(t, "install"))
	for _, step := range []struct {
		name string
		test func(*testing.T, machine)
	}{
		{"sandbox", testSandbox}, {"cards", testCards}, {"reload", testReload}, {"partner", testPartner},
		{"secrets", testSecrets}, {"crash", testCrash},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.test(t, machine{t, m.pid}) }) {
			return
		}
	}
}

const mainPID = "$(systemctl show --value --property=MainPID chute)"

func testSandbox(t *testing.T, m machine) {
	want(t, "systemd-analyze verify", m.sh("systemd-analyze verify chute.service 2>&1"), "")
	m.sh("systemd-analyze security --threshold=15 chute.service")
	want(t, "the user", m.sh("stat --format=%U /proc/"+mainPID), "chute")
	wantIn(t, m.sh("cat /proc/"+mainPID+"/status"), "CapEff:\t0000000010000000\n", "NoNewPrivs:\t1\n", "Seccomp:\t2\n")
	want(t, "modes", m.sh("stat --format='%a %U:%G' /etc/chute /etc/default/chute /var/lib/chute /var/spool/chute/inbox"),
		"2750 root:chute\n600 root:root\n700 chute:chute\n2770 chute:chute-files")

	wantIn(t, m.fails("chute init other; CHUTE_NATS_URL=nats://127.0.0.1:4222 chute -C other tail"), "Authorization Violation")

	// From here on, a system call outside the filter kills the daemon, where it might have failed unnoticed.
	m.sh(`mkdir -p /run/systemd/system/chute.service.d
		printf '[Service]\nSystemCallErrorNumber=\nRestart=no\n' >/run/systemd/system/chute.service.d/strict.conf
		systemctl daemon-reload; systemctl restart chute`)
}

func testCards(t *testing.T, m machine) {
	m.sh(documented(t, "cards"))
	wantCards(t, m.chutectl)
	want(t, "files of others in the data folder", m.sh("find /var/lib/chute ! -user chute"), "")
	wantIn(t, m.sh("SUDO_USER=ada chutectl routes set cards NEW; chutectl routes history"), "ada")
	wantIn(t, m.chutectl("console"), "http://127.0.0.1:8420/#token=")
	wantIn(t, m.sh(`exec 3<>/dev/tcp/127.0.0.1/8420; printf 'GET /metrics HTTP/1.0\nHost: localhost\n\n' >&3; cat <&3`), `version="v1.0.0"`)
	wantIn(t, m.fails(`chutectl runs show '${HOME} $$ %h'`), `${HOME} $$ %h`)
}

func testReload(t *testing.T, m machine) {
	before := m.sh("echo " + mainPID)
	m.sh("echo 'stpes: []' >/etc/chute/mappings/broken.yaml")
	m.fails("systemctl reload chute")
	m.awaitLog("stpes")
	m.sh("rm /etc/chute/mappings/broken.yaml; systemctl reload chute")
	want(t, "the process", m.sh("echo "+mainPID), before)
}

func testPartner(t *testing.T, m machine) {
	m.sh(`echo '  uploads: {trigger: {from: /srv/sftp, match: "*/upload/*", settle: 0s}, schema: csv, queue: uploads}' >>/etc/chute/chute.yaml`)
	m.sh(documented(t, "partner"))

	// While the first upload is open, a later one comes and is delivered.
	upload := m.command(`cd /srv/sftp/acme/upload; setpriv --reuid=acme --regid=acme --clear-groups sh -c '
		umask 007; exec >slow.csv; printf "n\n1\n"; printf "n\n3\n" >.quick; mv .quick quick.csv; cat'`)
	rest, err := upload.StdinPipe()
	check(t, err)
	check(t, upload.Start())
	chute(m.chutectl).awaitRuns(t, 6)
	_, err = io.WriteString(rest, "2\n")
	check(t, err)
	check(t, rest.Close())
	check(t, upload.Wait())
	chute(m.chutectl).awaitRuns(t, 7)
	want(t, "the queue", m.chutectl("tail", "uploads"), `{"n":"3"}`+"\n"+`{"n":"1"}`+"\n"+`{"n":"2"}`)
	eventually(t, "the originals to go", func() bool { return m.sh("ls -A /srv/sftp/acme/upload") == "" })
}

func testSecrets(t *testing.T, m machine) {
	// On all addresses, NATS asks for the machine's own, by a kind of socket that the unit forbids.
	m.sh("echo CHUTE_NATS_LISTEN=0.0.0.0:4222 >>/etc/default/chute")
	m.sh(documented(t, "secrets"))
	const content = "n\nconfidential\n"
	m.sh(`cd /srv/sftp/acme/upload; printf %s "$1" >secret.csv`, content)
	chute(m.chutectl).awaitRuns(t, 8)
	id := objects[struct{ ID string }](t, m.sh("chutectl runs list --json | grep secret.csv"))[0].ID
	want(t, "the archived file", m.chutectl("runs", "file", id), content)
	m.sh(documented(t, "rotate"))
	want(t, "plain files in the archive", m.sh("grep --recursive -e confidential -e A-1001 /var/lib/chute/archive || test $? = 1"), "")
	want(t, "the token in the log", m.sh(`source /etc/default/chute; journalctl | grep "$NATS_TOKEN" || test $? = 1`), "")
	m.sh("systemctl stop chute")
	want(t, "how it stopped", m.sh("systemctl show --value --property=Result chute"), "success")
	want(t, "the archived file, with no daemon", m.chutectl("runs", "file", id), content)
}

func testCrash(t *testing.T, m machine) {
	m.sh("rm /run/systemd/system/chute.service.d/strict.conf; systemctl daemon-reload; systemctl start chute")
	m.sh(`systemctl kill --signal=KILL chute; printf 'n\n4\n' >/srv/sftp/acme/upload/late.csv`)
	want(t, "the file that came meanwhile", chute(m.chutectl).awaitRuns(t, 9)["late.csv"], "done")
}

func TestUpgradeAndRemovalKeepWhatIsTheUsers(t *testing.T) {
	for kind, tool := range map[string]struct{ install, remove string }{
		"deb": {"dpkg --install *.deb", "dpkg --purge chute"},
		"rpm": {"rpm --upgrade --nodeps *.rpm", "rpm --erase chute"},
	} {
		t.Run(kind, func(t *testing.T) {
			files := t.TempDir()
			run(t, "sh", "-c", `cp "$1"/*."$3" "$0"/old; cp "$2"/*."$3" "$0"/new`, files, release(t, "1.0.0-rc.1"), release(t, "1.0.0"), kind)
			m := boot(t, files)
			m.sh("cp old chute." + kind + "; " + tool.install)
			want(t, "the service after an install", m.fails("systemctl is-active chute"), "inactive")
			m.sh(`sed -i 's/queue: files/queue: mine/; s/match: .*/settle: 0s/' /etc/chute/chute.yaml; echo MINE=1 >>/etc/default/chute
				chmod 2777 /var/spool/chute/inbox; echo kept >/var/spool/chute/outbox/report
				systemctl enable --now chute; printf 'n\n1\n' >/var/spool/chute/inbox/a.csv`)
			chute(m.chutectl).awaitRuns(t, 1)
			const configuration = "cat /etc/chute/* /etc/default/chute; stat --format='%n %a %U:%G' /var/spool/chute/*"
			before := m.sh(configuration)

			m.sh("cp new chute." + kind + "; " + tool.install)
			m.awaitLog("version=v1.0.0 ")
			m.sh("systemctl start chute; systemctl is-enabled chute")
			want(t, "the configuration after an upgrade", m.sh(configuration), before)

			m.sh("systemctl stop chute")
			stored := m.sh("cd /var/lib/chute; find archive -type f -exec sha256sum {} +")
			m.sh("systemctl start chute; " + tool.remove)
			m.fails("systemctl is-active chute || test -e /usr/bin/chute || test -L /etc/systemd/system/multi-user.target.wants/chute.service")
			want(t, "the configuration after a removal", m.sh(configuration), before)
			m.sh(`cd /var/lib/chute; sha256sum --check <<<"$1"`, strings.TrimSpace(stored))

			m.sh(tool.install + "; systemctl start chute")
			want(t, "the run", chute(m.chutectl).awaitRuns(t, 1)["a.csv"], "done")
			want(t, "the queue", m.chutectl("tail", "mine"), `{"n":"1"}`)
			want(t, "the outbox", m.sh("cat /var/spool/chute/outbox/report"), "kept")
		})
	}
}
