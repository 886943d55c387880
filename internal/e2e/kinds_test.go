//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const controlledSchema = `format: csv
records:
  header: {starts_with: H, occurs: 1, fields: {tag: {skip: true}, sender: string}}
  payment: {starts_with: P, emit: true, fields: {tag: {skip: true}, id: string, amount: decimal, code: int}}
  trailer: {starts_with: T, occurs: 1, fields: {tag: {skip: true}, total: decimal}, checks: total == sum(payment.amount)}
`

// controlled is a header and enough payments of 1 for many batches to be ready before the trailer is seen.
func controlled(count int) string {
	var file strings.Builder
	file.WriteString("H,A\n")
	for _, id := range series("A", count) {
		fmt.Fprintf(&file, "P,%s,1,7\n", id)
	}
	return file.String()
}

func TestAWrongTotalSendsNothing(t *testing.T) {
	t.Parallel()
	for _, onError := range []string{"fail", "skip"} {
		t.Run(onError, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{lookup: "key: header.sender", flow: "on_error: " + onError}, "A")
			p.write("schemas/payment.yaml", controlledSchema)
			many := controlled(20_000)
			p.drop("1-total.csv", many+"T,20001\n")
			p.drop("2-cut.csv", many)
			p.drop("3-amount.csv", many+"P,A9,x,7\nT,20000\n")
			p.drop("4-code.csv", "H,A\nP,A1,1,x\nP,A2,1,7\nT,2\n")
			p.drop("5-good.csv", "H,A\nP,A3,1,7\nT,1\n")
			p.once(1)
			wantText(t, p.run("1-total.csv").Error, "line 20002", "20001", "20000")
			wantText(t, p.run("2-cut.csv").Error, "ends without its trailer")
			wantText(t, p.run("3-amount.csv").Error, "line 20002", "amount")
			if onError == "skip" {
				p.wantStates("failed", "failed", "failed", "done", "done")
				p.wantIDs("q.A", "A2", "A3")
			} else {
				p.wantStates("failed", "failed", "failed", "failed", "done")
				p.wantIDs("q.A", "A3")
			}
		})
	}
}

func TestACHExample(t *testing.T) {
	t.Parallel()
	p := exampleProject(t, "ach", setup{})
	p.write("mappings/batched.yaml", "steps: [{map: {amount: amount}}]")
	p.write("schemas/batched.yaml", `format: csv
per_message: 2
records:
  header: {fields: {to: {value: vars.to}, from: {value: run.partner}}}
  payment: {fields: {amount: decimal}}
  trailer: {fields: {total: {value: sum(payment.amount)}}}
`)
	p.must("routes", "set", "payments", "123456780", "--name", "copy", "--queue", "payments.copied", "--mapping", "batched", "--target-schema", "batched", "--vars", `{"to": "BANK"}`)
	p.drop("payments.ach", p.contents("samples/payments.ach"))
	p.once(0)
	wantList(t, "the payments", p.bodies("payments.received"), []string{
		`{"origin":"123456780","company":"Corner Cafe","kind":"PPD","debit":0,"credit":1250.00,"notes":0}`,
		`{"origin":"123456780","company":"Corner Cafe","kind":"PPD","debit":0,"credit":980.50,"notes":0}`,
		`{"origin":"123456780","company":"Harbor Books","kind":"CCD","debit":504.77,"credit":0.00,"notes":1}`,
	})
	wantList(t, "the copies", p.bodies("payments.copied"), []string{"BANK,123456780\n1250.00\n980.50\n2230.50\n", "BANK,123456780\n504.77\n504.77\n"})
}
