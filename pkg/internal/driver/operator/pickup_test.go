package operator

import (
	"testing"

	"kubectl-flink/pkg/internal/driver"
	"kubectl-flink/pkg/internal/record"
)

// A pass that began before our write can end after it, with the failure of the operator's own recovery.
func TestLostHADataFailsOnlyAStopThatNeedsIt(t *testing.T) {
	resource := form{job: suspended, reconciled: saving, phase: deployed, observed: 1}.resource(t)
	resource.Object["status"].(map[string]any)["error"] = "HA metadata is not available to restore from last state."
	for stop, fails := range map[record.StopMethod]bool{record.KeepLastState: true, record.Discard: false} {
		w := &driver.Work{Observation: observe(resource), Op: &record.Operation{Step: record.StepStop, Stop: stop, Pin: record.Pin{Written: "digest"}}}
		if problem := freshProblem(w, statusOf(resource)); (problem != nil) != fails {
			t.Errorf("%s: got %v", stop, problem)
		}
	}
}
