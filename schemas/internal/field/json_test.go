package field

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
)

func TestAQuotedStringReadsBackWhateverItsLengthAndRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("abcdefghijklmnopqrstuvwxyz #]é\"\\\n\x00\x1f")
	for range 20_000 {
		text := make([]rune, random.IntN(20))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		written := AppendQuoted(append(make([]byte, 0, random.IntN(40)), ' '), string(text))
		var back string
		if err := json.Unmarshal(written, &back); err != nil || back != string(text) || written[0] != ' ' {
			t.Fatalf("%q is written as %s: %v", string(text), written, err)
		}
	}
}
