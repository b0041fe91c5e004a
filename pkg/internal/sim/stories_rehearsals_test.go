package sim

import (
	"fmt"
	"strings"
	"testing"

	"kubectl-flink/pkg/internal/outcome"
)

func buildsGraphs(wanted int) ending {
	return func(p *player) {
		p.require(func() bool { return p.Graphs == wanted }, fmt.Sprintf("main() is to be rehearsed %d times, not %d", wanted, p.Graphs))
	}
}

func TestOnlyAChangedProgramHasItsGraphBuilt(t *testing.T) {
	underBothDrivers(t, both(succeeds, buildsGraphs(1)), "rehearsed; upgrade", "rehearsed; restart; upgrade; restart")
	underBothDrivers(t, both(succeeds, buildsGraphs(0)), "rehearsed; restart", "rehearsed; suspend; resume", "rehearsed; amend", "rehearsed fresh; deploy")
}

func TestWayBackFromAFailedReleaseWaitsForNoRehearsal(t *testing.T) {
	underBothDrivers(t, both(runsWithState, buildsGraphs(1)), "rehearsed; upgrade main-throws --rollback-on-failure", "rehearsed; upgrade main-throws; rollback")
}

func TestReleaseGoesOnWhereItCannotBeRehearsed(t *testing.T) {
	doubts := func(p *player) {
		p.require(func() bool { return strings.Contains(fmt.Sprint(p.last.result.Unproven), "may not create") }, "it is to say what is unproven")
	}
	underBothDrivers(t, both(succeeds, runsWithState, doubts), "rehearsed no-inspector; upgrade")
}

func TestRehearsalThatIsCutOffLeavesTheJobAlone(t *testing.T) {
	underBothDrivers(t, untouched, "rehearsed; upgrade @check:kill", "rehearsed; upgrade @check:signal")
	underBothDrivers(t, both(succeeds, runsWithState), "rehearsed; upgrade @check:kill; upgrade")
}

func TestScaleInPlaceStopsAtTheMaximumParallelism(t *testing.T) {
	underBothDrivers(t, both(refuses, blames(outcome.StateMismatch), untouched, runsAt(2)), "adaptive; scale --parallelism=129")
}

// Only a main() that has not been tried beforehand gets to fail a warm upgrade after its stop.
func TestMainIsNotRunBesideTheOldJobAgainstTheUsersWord(t *testing.T) {
	tell(t, both(refuses, untouched), "rehearsed; upgrade main-throws --strategy=warm")
	tell(t, both(failsWith(outcome.MainFailed), buildsGraphs(0)), "rehearsed; upgrade main-throws --strategy=warm --rehearse-main=false")
}
