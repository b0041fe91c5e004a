package yamltext

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"
	"sigs.k8s.io/yaml"
)

func TestTheLayoutIsKubectls(t *testing.T) {
	value := struct {
		Nonce int64          `json:"nonce"`
		Items []any          `json:"items"`
		None  map[string]any `json:"none,omitempty"`
	}{Nonce: math.MaxInt64, Items: []any{"off", "1.20", 0.1, 2e6, nil, "a\nb", map[string]bool{"b": true, "a": false}}}
	if got, want := lo.Must(Marshal(value)), string(lo.Must(yaml.Marshal(value))); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnyTextComesBack(t *testing.T) {
	alphabet := []rune("a1 \t\r\n#:-'\"\\\x00\x1b\x7f\u0080\u0085\u009f\u2028\ufeff\ufffe😀")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := string(lo.Times(random.IntN(8), func(int) rune { return alphabet[random.IntN(len(alphabet))] }))
		written := lo.Must(Marshal([]string{text}))
		var read []string
		if err := yaml.Unmarshal([]byte(written), &read); err != nil || read[0] != text {
			t.Fatalf("%q was written as %q and read as %q: %v", text, written, read, err)
		}
	}
}
