package flinkconf

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCanonical(t *testing.T) {
	got := Config{
		"state.savepoints.dir": "a", "state.backend": "old", "state.backend.type": "new", "akka.framesize": "b", "custom": "c",
		"kubernetes.operator.job.autoscaler.target.utilization": "d",
	}.Canonical()
	want := Config{SavepointDir[0]: "a", "state.backend.type": "new", "pekko.framesize": "b", "custom": "c", "job.autoscaler.utilization.target": "d"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
