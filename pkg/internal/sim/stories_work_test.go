package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/testkit"
)

// workFlaws are those that only stories draw on.
var workFlaws = []string{
	testkit.Stalls, testkit.NeverConnects, testkit.DropsAll, testkit.UploadHangs, testkit.ForgetsState,
	testkit.Idles, testkit.CatchesUp, testkit.HidesMetrics, testkit.RestoresSlowly,
}

func mentions(what string, list func(*player) []string) func(text string) ending {
	return func(text string) ending {
		return func(p *player) {
			p.require(func() bool { return strings.Contains(strings.Join(list(p), "\n"), text) }, fmt.Sprintf("%s %q is to mention %q", what, list(p), text))
		}
	}
}

var (
	warnsOf      = mentions("the warnings", func(p *player) []string { return p.last.result.Warnings })
	hasNotProven = mentions("unproven", func(p *player) []string { return p.last.result.Unproven })
	advises      = mentions("the advice", func(p *player) []string { return p.last.result.Next })
)

func hasNoDoubt(p *player) {
	result := p.last.result
	p.require(func() bool { return len(result.Unproven)+len(result.Warnings) == 0 }, fmt.Sprint("it is to have no doubt, and has ", result.Unproven, result.Warnings))
}

func takesAtMost(limit time.Duration) ending {
	return func(p *player) {
		var took float64
		for _, s := range p.last.result.Steps {
			took += s.Seconds
		}
		p.require(func() bool { return took <= limit.Seconds() }, fmt.Sprintf("it is to take %s at most, and takes %.0f s", limit, took))
	}
}

// isBackOn means that the release before runs, from the newest savepoint.
func isBackOn(version string) ending {
	return func(p *player) {
		p.require(func() bool {
			jobs, all := p.WorkingJobs(), p.savepoints()
			return len(jobs) == 1 && jobs[0].Version == version && jobs[0].Flaw == "" && jobs[0].Restored == all[len(all)-1]
		}, version+" is to run from the last savepoint")
	}
}

func TestReleaseThatDoesNoWorkIsRolledBack(t *testing.T) {
	for release, cause := range map[string]outcome.Code{
		"stalls": outcome.Stalled, "never-connects": outcome.InitializationStuck, "drops-all --gate=outRate>0": outcome.GateFailed,
		"upload-hangs --timeout=5m": outcome.CheckpointOverdue, "hangs": outcome.CheckpointOverdue,
		"restores-slowly --timeout=2m": outcome.Timeout, "stalls --timeout=30s": outcome.Timeout, "--stable-for=50s --timeout=45s": outcome.Timeout,
	} {
		story := "; upgrade " + release + " --rollback-on-failure"
		underBothDrivers(t, both(endsWith(outcome.RolledBack), blames(cause), isBackOn("v1"), takesAtMost(3*time.Minute)), story)
	}
	tell(t, both(endsWith(outcome.RolledBack), isBackOn("v1")), "; upgrade stalls --strategy=warm --rollback-on-failure",
		"session; upgrade stalls --rollback-on-failure", "operator-1.7; upgrade stalls --rollback-on-failure", "operator-1.15 session; upgrade never-connects --rollback-on-failure")
	underBothDrivers(t, both(endsWith(outcome.RolledBack), runsWithState, takesAtMost(3*time.Minute)), "ha last-state; upgrade stalls --rollback-on-failure")
	underBothDrivers(t, names("Connection to node -1 could not be established"), "; upgrade never-connects")
}

func TestStatusAndWaitJudgeAHangAsTheSoakDoes(t *testing.T) {
	underBothDrivers(t, both(failsWith(outcome.Stalled), statusIs(health.Degraded, outcome.Stalled)),
		"; upgrade stalls", "; upgrade stalls; deploy", "; job-stalls; pause 1m; wait", "; job-stalls; pause 1m; wait --stable-for=0s",
		"; job-stalls just-now; pause 15s; wait --stable-for=10s")
	underBothDrivers(t, both(failsWith(outcome.InitializationStuck), statusIs(health.Failed, outcome.InitializationStuck)), "; upgrade never-connects; wait")
	underBothDrivers(t, succeeds, "; upgrade stalls --stable-for=0s")
}

func TestSoundReleaseIsProvenWhateverItsLoad(t *testing.T) {
	underBothDrivers(t, both(succeeds, hasNoDoubt, statusIs(health.Healthy, ""), takesAtMost(time.Minute)),
		"; upgrade idles", "; upgrade catches-up", "; upgrade idles; pause 3m; wait", "; upgrade catches-up; pause 70s; wait", "; upgrade idles; upgrade")
	underBothDrivers(t, both(succeeds, hasNotProven("that it processes its input"), takesAtMost(time.Minute)), "; upgrade hides-metrics")
	// The soak gives up its questions before a timeout that it would otherwise have met.
	underBothDrivers(t, both(succeeds, hasNotProven("that it takes checkpoints")), "; upgrade upload-hangs --timeout=50s")
}

func TestOnlyProgressStopsTheClock(t *testing.T) {
	underBothDrivers(t, both(succeeds, runsWithState), "; upgrade restores-slowly")
	underBothDrivers(t, both(endsWith(outcome.TimedOut), advises("rollback"), func(p *player) {
		p.require(func() bool { return !slices.Contains(p.last.result.Next, p.last.name) }, "it is not to advise itself")
	}), "; upgrade restores-slowly --timeout=5m")
	tell(t, both(endsWith(outcome.TimedOut), takesAtMost(2*time.Minute)), "rare-checkpoints; uploads-hang; upgrade")
	// The operator asks for one savepoint after another, and each fails.
	tell(t, endsWith(outcome.TimedOut), "operator-1.15 stateless ha no-retention no-restarts pre-stop upgraded; deploy new hangs mode=savepoint; job-hangs; others-suspend; migrate")
}

func TestGoingBackAsksNoSavepointOfAJobThatHangs(t *testing.T) {
	underBothDrivers(t, both(succeeds, isBackOn("v1"), takesAtMost(90*time.Second)),
		"; upgrade stalls; rollback", "; upgrade stalls --stable-for=0s; rollback", "; upgrade stalls --stable-for=0s; pause 5m; rollback",
		"; upgrade drops-all --gate=outRate>0; rollback --rewind", "; upgrade stalls; suspend; rollback; resume")
	const hung = "upgraded; job-stalls; pause 1m; "
	underBothDrivers(t, both(refuses, blames(outcome.TooSickForSavepoint), advises("--from-checkpoint"), advises("--rewind")), hung+"rollback")
	underBothDrivers(t, both(refuses, blames(outcome.TooSickForSavepoint)), hung+"savepoint", hung+"upgrade", hung+"delete",
		"; upgrade stalls --stable-for=0s; pause 2h; rollback")
	underBothDrivers(t, both(succeeds, runsWithState, takesAtMost(time.Minute)),
		hung+"rollback --from-checkpoint", hung+"rollback --rewind", hung+"restore --from=oldest", hung+"restart --from-checkpoint", hung+"unstick")

	// Flink's averages still show the work of the last minute when the stop begins.
	const late = "upgraded; job-stalls just-now; pause 10s; rollback"
	underBothDrivers(t, both(failsWith(outcome.SavepointFailed), takesAtMost(90*time.Second)), late)
	underBothDrivers(t, both(succeeds, runsWithState, takesAtMost(90*time.Second)), late+"; restart --from-checkpoint", late+"; rollback --from-checkpoint")
}

func TestRollbackExplainsBothWaysBack(t *testing.T) {
	underBothDrivers(t, both(succeeds, warnsOf("stays so"), warnsOf("--to-revision 1 --rewind")),
		"; upgrade drops-all; rollback", "; upgrade drops-all --gate=outRate>0; rollback")
	underBothDrivers(t, both(succeeds, warnsOf("read again")), "; upgrade crashes; rollback", "; upgrade fails-later --stable-for=10s; rollback")
	underBothDrivers(t, advises("--rewind"), "; upgrade drops-all --gate=outRate>0")
	underBothDrivers(t, both(succeeds, warnsOf("stays so"), warnsOf("restore")), "; upgrade drops-all --gate=outRate>0; suspend; rollback")
	underBothDrivers(t, both(warnsOf("comes out twice"), warnsOf("upgrade to the old spec")), "; upgrade drops-all --gate=outRate>0 --rollback-on-failure")
	underBothDrivers(t, warnsOf("none is on record"), "ha last-state; pause 20s; upgrade drops-all --gate=outRate>0 --rollback-on-failure")
}

func TestReleaseThatFallsShortOfTheOldVersionIsWarnedOf(t *testing.T) {
	underBothDrivers(t, both(succeeds, warnsOf("has dried up")), "; pause 20s; upgrade drops-all --stable-for=10s")
	underBothDrivers(t, both(succeeds, warnsOf("collapsed from 8.0 MiB to 8 B")), "; pause 20s; upgrade forgets-state")
}

func TestGates(t *testing.T) {
	const keepsUp = " --gate=outRate>=0.8*before.outRate"
	values := func(p *player) {
		gates := p.last.result.Gates
		p.require(func() bool {
			return len(gates) == 1 && gates[0].Passed && gates[0].Values["outRate"] > testkit.InputRate-1 && gates[0].Values["before.outRate"] > testkit.InputRate-1
		}, fmt.Sprint("it is to give the gate's values, and gives ", gates))
	}
	underBothDrivers(t, both(succeeds, values), "; upgrade"+keepsUp, "; upgrade --stable-for=0s"+keepsUp, "; upgrade"+keepsUp+" @tear:kill; deploy"+keepsUp, "; deploy"+keepsUp)
	underBothDrivers(t, failsWith(outcome.GateFailed),
		"; upgrade drops-all"+keepsUp+"; deploy"+keepsUp, "; upgrade drops-all"+keepsUp+"; upgrade drops-all"+keepsUp,
		"; upgrade drops-all --gate=outRate>0 --timeout=40s; unstick", "; upgrade drops-all gated", "; upgrade drops-all gated; wait", "; wait --gate=outRate>100", "; upgrade catches-up --gate=lag<1000")
	underBothDrivers(t, both(failsWith(outcome.GateFailed), names("watermarkLag is not reported")), "; wait --gate=watermarkLag!=5")
	underBothDrivers(t, both(failsWith(outcome.GateFailed), names("did not hold")), "; upgrade catches-up --gate=lag>80000 --stable-for=40s")
	underBothDrivers(t, succeeds, "; upgrade catches-up --gate=lag<1000 --gate-timeout=5m", "; upgrade drops-all gated; rollback",
		"; upgrade catches-up --gate=lag<1000 --gate-timeout=5m --timeout=30s; unstick")
	underBothDrivers(t, both(refuses, untouched), "; upgrade --gate=watermarkLag<before.watermarkLag")
	underBothDrivers(t, both(succeeds, hasNotProven("no old version was seen running")), "fresh; deploy new gated")
}
