package cli

import (
	"os"
	"os/exec"
	"testing"
)

func TestBashCompletes(t *testing.T) {
	const helpers = "/usr/share/bash-completion/bash_completion"
	if _, err := os.Stat(helpers); err != nil {
		t.Skip("bash-completion is not installed")
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", `
		chute init p >/dev/null
		source `+helpers+`
		source <(chute completion bash)
		compopt() { :; } # it works only while a line is being edited
		for COMP_LINE in "chute -C p routes set ca" "chute -C p routes set cards G" "chute -C p diff --state=h" "chute jsonschema sub"; do
			read -ra COMP_WORDS <<<"${COMP_LINE/=/ = }"
			COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE}
			__start_chute
			echo "${COMPREPLY[@]}"
		done`)
	shell.Dir = t.TempDir()
	if got, err := shell.CombinedOutput(); err != nil || string(got) != "cards\nGLOBEX\nheld\nsubflow\n" {
		t.Fatalf("%v:\n%s", err, got)
	}
}
