//go:build unix

package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

var (
	// A block after <!-- file: NAME --> is written there. A console block is run.
	block = regexp.MustCompile("(?ms)(?:^<!-- file: (\\S+) -->\n)?^```(\\w*)\n(.*?)^```$")
	link  = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	// What a heading loses in its anchor.
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func pages(t *testing.T) []string {
	found, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(found) == 0 {
		t.Fatal("no docs", err)
	}
	return append(found, "../../README.md")
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// TestDocs pastes each page's commands into one shell. The lines shown under a
// command must be among those that it prints, in order; "..." stands for any text.
func TestDocs(t *testing.T) {
	const seam = "--- next command ---"
	for _, page := range pages(t) {
		var script strings.Builder
		var commands []string
		var shown [][]string
		for _, match := range block.FindAllStringSubmatch(read(t, page), -1) {
			if name, text := match[1], match[3]; name != "" {
				fmt.Fprintf(&script, "mkdir -p %s; cat > %s <<'END OF FILE'\n%sEND OF FILE\n", filepath.Dir(name), name, text)
			} else if match[2] == "console" {
				for line := range strings.Lines(text) {
					if command, ok := strings.CutPrefix(line, "$ "); ok {
						fmt.Fprintf(&script, "echo %q\n%s", seam, command)
						commands, shown = append(commands, command), append(shown, nil)
					} else {
						shown[len(shown)-1] = append(shown[len(shown)-1], strings.TrimSpace(line))
					}
				}
			}
		}
		if len(commands) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			shell := exec.CommandContext(t.Context(), "sh", "-c", script.String())
			shell.Dir, shell.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "CHUTE_NATS_LISTEN=127.0.0.1:0", "CHUTE_CONSOLE_LISTEN=127.0.0.1:0"}
			printed, _ := shell.CombinedOutput() // some commands are meant to fail
			outputs := strings.Split(string(printed), seam+"\n")[1:]
			if len(outputs) != len(commands) {
				t.Fatalf("the shell ended early:\n%s", printed)
			}
			for i, output := range outputs {
				if !shows(output, shown[i]) {
					t.Errorf("$ %sprinted:\n%s\nbut the page shows:\n%s", commands[i], output, strings.Join(shown[i], "\n"))
				}
			}
		})
	}
}

func shows(output string, lines []string) bool {
	pattern := ""
	for _, line := range lines {
		pattern += `^ *` + strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*") + ` *$(?s:.*?)`
	}
	unshownError := strings.Contains(output, "chute: ") && !strings.Contains(pattern, "chute: ") || strings.Contains(output, "sh: ")
	return !unshownError && regexp.MustCompile("(?m)"+pattern).MatchString(output)
}

func TestDocsLinkToPlacesThatExist(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(block.ReplaceAllString(read(t, page), ""), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" && !hasAnchor(read(t, target), match[2]) {
				t.Errorf("%s: %s has no heading for #%s", page, target, match[2])
			}
		}
	}
}

func hasAnchor(page, anchor string) bool {
	for line := range strings.Lines(page) {
		title := strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(line), ""))
		if line[0] == '#' && strings.ReplaceAll(title, " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestTheCommandsPageIsTheHelp(t *testing.T) {
	const path, marker = "../../docs/commands.md", "<!-- The rest is made from the help by: go test ./internal/cli -update -->\n"
	t.Setenv("CHUTE_LOG_LEVEL", "")
	t.Setenv("CHUTE_LOG_FORMAT", "")
	page := read(t, path)
	written, _, _ := strings.Cut(page, marker)
	want := written + marker + describe(new(app).root())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page != want {
		t.Fatal("docs/commands.md is stale; run: go test ./internal/cli -update")
	}
}

func describe(command *cobra.Command) (text string) {
	for _, below := range command.Commands() {
		text += describe(below)
	}
	if command.HasSubCommands() && command.RunE == nil {
		return text
	}
	below := text
	parts := []string{command.Long, strings.TrimRight(command.LocalFlags().FlagUsages(), "\n"), command.Example}
	if command.Long == "" {
		parts[0] = command.Short + "."
	}
	text = fmt.Sprintf("\n## %s %s\n\n```text\n", command.Parent().CommandPath(), command.Use)
	for _, part := range parts {
		if part != "" {
			text += part + "\n\n"
		}
	}
	return strings.TrimSuffix(text, "\n") + "```\n" + below
}
