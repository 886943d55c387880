//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func TestConsoleListsTheDaemonsAndRetriesOnlyWhenAllAgree(t *testing.T) {
	const token = "the-console-s-own-token"
	p := newCluster(t, setup{}, "A")
	first, second := p.join("first", "CHUTE_CONSOLE_LISTEN=127.0.0.1:0", "CHUTE_CONSOLE_TOKEN="+token), p.join("second")
	s := &site{p, strings.TrimSuffix(first.await("console", `"url"`)["url"].(string), "/"), token, http.DefaultClient}
	p.drop("a.csv", "partner,id,amount,day\nA,A1,1,14.03.2026\n")
	p.awaitRest()
	retry := "/runs/" + p.wantStates("failed")[0].ID + "/retry"

	p.write("schemas/payment.yaml", strings.Replace(paymentSchema, "%m/%d/%Y", "%d.%m.%Y", 1))
	s.post(http.StatusConflict, retry, `{"definitions": "reload"}`, "has other definitions of flow pay", fmt.Sprint(second.command.Process.Pid))
	var list struct {
		Daemons []struct {
			This    bool
			Differs []string
		}
	}
	if s.decode("/daemons", &list); fmt.Sprint(list.Daemons) != "[{true []} {false [pay]}]" {
		t.Errorf("the daemons are %v", list.Daemons)
	}
	eventually(t, "the trigger to have a holder", func() bool { return strings.Contains(s.get("/daemons"), "1 trigger") })
	wantText(t, s.get("/daemons"), "differ")

	second.signal(syscall.SIGHUP)
	eventually(t, "the same definitions", func() bool { return !strings.Contains(s.get("/api/v1/daemons"), "differs") })
	s.post(http.StatusOK, retry, "")
	p.awaitRest()
	p.wantIDs("q.A", "A1")
}
