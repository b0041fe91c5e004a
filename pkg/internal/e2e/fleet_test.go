//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"kubectl-flink/pkg/internal/outcome"
)

// TestDirectFleet has the cluster to itself: three jobs are about all that a small machine can run.
func TestDirectFleet(t *testing.T) {
	s := newScenario(t, direct)
	first, bad, last := s.job("first"), s.job("bad"), s.job("last")
	var old, next []manifest
	for _, job := range []*job{first, bad, last} {
		m := s.namedLedger(job.name).with("spec.mode", "standalone")
		old, next = append(old, m), append(next, m.nextRelease())
	}
	s.step("three jobs from one file", func() {
		s.flink("deploy", "-f", s.file(old...), "--driver=direct").exits(0).each("succeeded succeeded succeeded")
		first.startedEmpty()
		bad.startedEmpty()
		last.startedEmpty()
	})
	s.step("a bad release stops the rest", func() {
		release := s.file(next[0], next[1].withArgs("--name", bad.name, "--fail-in-main"), next[2])
		items := s.flink("upgrade", "-f", release, "--concurrency=1", "--rehearse=false").exits(3).each("succeeded failed refused")
		s.equal("the bad job's cause", string(items[1].Cause.Code), string(outcome.MainFailed))
		s.equal("the last job's cause", string(items[2].Cause.Code), string(outcome.NotStarted))
		first.carriedOver()
		last.keepsRunning()
	})
	s.step("the rerun does what is left", func() {
		s.flink("upgrade", "-f", s.file(next...), "--rehearse=false").exits(0).each("unchanged succeeded succeeded")
		bad.carriedOver()
		last.carriedOver()
		first.keepsRunning()
	})
}

// namedLedger is a ledger that can run beside others.
func (s *scenario) namedLedger(name string) manifest {
	return s.ledger().with("metadata.name", name).withArgs("--name", name)
}

// each requires these outcomes, in the jobs' order.
func (c *command) each(outcomes string) []result {
	c.s.t.Helper()
	items := c.result().Items
	got := make([]string, len(items))
	for i, item := range items {
		got[i] = item.Outcome
	}
	c.s.equal("the list of outcomes", strings.Join(got, " "), outcomes)
	return items
}
