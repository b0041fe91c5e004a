package plan

import (
	"testing"

	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/record"
)

const keys = "Secret/keys"

// withKeys adds a revision with this image and this version of a Secret.
func withKeys(image, digest string, copied bool) condition {
	return func(o *health.Observation) {
		live(set(configPrefix+"kubernetes.secrets", "keys:/keys"))(o)
		released(image, outcome.Succeeded, savepoint)(o)
		o.Record.Current().Inputs = record.Inputs{keys: digest}
		if copied {
			o.Record.Copies.Add(keys, digest)
		}
	}
}

func TestRollbackBringsInputsBack(t *testing.T) {
	for name, tc := range map[string]struct {
		number        int
		copied        bool
		image, digest string
	}{
		"a revision that differs only in its inputs": {0, true, "flink:2", "b"},
		"is passed over if there is no copy":         {0, false, "flink:1", "a"},
		"unless it is named":                         {2, false, "flink:2", "b"},
	} {
		o := world(withKeys("flink:1", "a", true), withKeys("flink:2", "b", tc.copied), withKeys("flink:2", "c", true))
		request, err := Rollback(o, tc.number, ByChoice)
		if err != nil {
			t.Fatal(err)
		}
		request.Verb = record.Rollback
		planned, err := Decide(o, request)
		if err != nil {
			t.Fatal(err)
		}
		if op := planned.Op; op.Action != record.Replace || op.To.Text("image") != tc.image || op.Inputs[keys] != tc.digest {
			t.Errorf("%s: %s to %s with %v", name, op.Action, op.To.Text("image"), op.Inputs)
		}
	}
}
