package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/probe"
)

// A verdict is what a fault in one part of a rehearsal is refused as.
type verdict struct {
	part   inspector.Part
	code   outcome.Code
	prefix string
}

// verdicts has a fault before those that may follow from it.
var verdicts = []verdict{
	{inspector.EntryPoint, outcome.EntrypointFailed, ""},
	{inspector.Setup, outcome.ConfigRejected, ""},
	{inspector.Memory, outcome.ConfigRejected, "Flink's memory model rejects the sizes: "},
	{inspector.JVM, outcome.ConfigRejected, ""},
	{inspector.Fetch, outcome.JarUnavailable, "the job's jar cannot be had: "},
	{inspector.Load, outcome.JarUnavailable, "the job's entry class cannot be loaded: "},
	{inspector.Factory, outcome.ConfigRejected, "Flink rejects the configuration: "},
	{inspector.Main, outcome.MainFailed, ""},
	{probe.Checkpoints, outcome.StorageUnwritable, ""},
	{probe.HAData, outcome.StorageUnwritable, ""},
	{probe.Savepoints, outcome.StorageUnwritable, ""},
}

func rank(part inspector.Part) int {
	return slices.IndexFunc(verdicts, func(v verdict) bool { return v.part == part })
}

func isDirectory(part inspector.Part) bool { return rank(part) > rank(inspector.Main) }

// byCause orders faults, and words each as a sentence of its own.
func byCause(faults []inspector.Fault) (ordered []inspector.Fault) {
	for _, v := range verdicts {
		for _, fault := range faults {
			if fault.Part == v.part {
				fault.Message = v.prefix + fault.Message
				ordered = append(ordered, fault)
			}
		}
	}
	return ordered
}

func refusalFor(fault inspector.Fault) error {
	return outcome.Refused.Errorf(verdicts[rank(fault.Part)].code, "%s", fault.Message)
}

// excuseFor says why a fault may be the rehearsal's, or "". The control is the rehearsal of the present release.
// It is nil where there is none, or where that gave an error.
func excuseFor(fault inspector.Fault, next, control *probe.Started, err error) string {
	newlyLacking := lo.Without(next.Lacks, lo.FromPtr(control).Lacks...)
	switch {
	case err != nil:
		return fmt.Sprintf("the present release could not be tried in the same way: %v", err)
	case control != nil && !getsPast(control, fault.Part):
		return "the present release does no better there"
	case isDirectory(fault.Part) && probe.IsOffline(fault) && !lo.FromPtr(control).Online:
		return "a network policy may treat that pod otherwise than the job's"
	case fault.Part != inspector.Memory && len(newlyLacking) > 0:
		return "it had to do without " + strings.Join(newlyLacking, ", ")
	}
	return ""
}

// getsPast reports whether a rehearsal has come to a part, and met no fault in it.
func getsPast(started *probe.Started, part inspector.Part) bool {
	if part == inspector.Main {
		return started.Graph != nil
	}
	stoppers := []inspector.Part{part, inspector.EntryPoint, inspector.Setup}
	switch {
	case part == inspector.Load, part == inspector.Factory:
		stoppers = append(stoppers, inspector.Fetch, inspector.Load)
	case isDirectory(part):
		// It may not have this very directory, and what fails for another would fail for this one.
		stoppers = append(stoppers, probe.Checkpoints, probe.Savepoints, probe.HAData)
	}
	return !slices.ContainsFunc(started.Faults, func(fault inspector.Fault) bool { return slices.Contains(stoppers, fault.Part) })
}
