//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"kubectl-flink/pkg/internal/outcome"
)

const ledgerJar = "/ledger-" + flink1 + ".jar"

func TestOperatorSession(t *testing.T) {
	if cluster.jarsURL == "" {
		t.Skip("E2E_JARS_URL does not say where the operator can fetch the ledger's jar")
	}
	session(inParallel(t, operator), cluster.jarsURL+ledgerJar, cluster.jarsURL+ledgerJar)
}

func TestDirectSession(t *testing.T) {
	if cluster.jars == "" {
		t.Skip("E2E_JARS does not name the folder with the ledger's jar")
	}
	server := httptest.NewServer(http.FileServer(http.Dir(cluster.jars)))
	t.Cleanup(server.Close)
	session(inParallel(t, direct), "file://"+cluster.jars+ledgerJar, server.URL+ledgerJar)
}

func session(s *scenario, firstJar, secondJar string) {
	job := s.job("ledger")
	s.step("one file, in the wrong order", func() {
		file := s.file(sessionJob(firstJar), s.sessionCluster())
		items := s.flink("deploy", "-f", file, "--driver="+string(s.driver)).exits(0).result().Items
		if len(items) != 2 || items[0].Outcome != "succeeded" || items[1].Outcome != "succeeded" {
			s.t.Fatalf("got %+v, want two successes", items)
		}
		job.startedEmpty()
		s.expectHealth("session", "healthy")
		s.expectHealth("ledger", "healthy")
	})
	s.step("a release that does not fit never stops the job", func() {
		s.flink("wait", "ledger", "--require-checkpoint").exits(0)
		s.upgrade(sessionJob(firstJar).withArgs("--uid", "other")).fails(5, outcome.StateMismatch).naming("uid other")
		s.upgrade(sessionJob(firstJar+".missing.jar")).fails(5, outcome.JarUnavailable).naming("missing.jar")
		job.keepsRunning()
	})
	s.step("upgrading the job leaves the cluster alone", func() {
		old := s.currentCluster()
		r := s.upgrade(sessionJob(secondJar).withArgs("--release", "2")).succeeds()
		job.carriedOver()
		s.equal("restoredFrom", r.RestoredFrom, r.Savepoint)
		old.hasNoSuccessor()
	})
	s.step("a jar that cannot be fetched is named", func() {
		missing := sessionJob(secondJar+".missing.jar").with("metadata.name", "other")
		s.deploy(missing).exits(3, 5).because(outcome.JarUnavailable).naming(map[driver]string{operator: "the operator fetches", direct: "missing.jar"}[s.driver])
		if s.driver == operator {
			s.flink("delete", "other", "--yes").exits(0)
		}
	})
	s.step("upgrading the cluster carries its job over", func() {
		old := s.currentCluster()
		s.upgrade(s.sessionCluster().nextRelease()).succeeds()
		job.carriedOver()
		old.wasGoneBeforeItsSuccessor()
		s.expectHealth("session", "healthy")
	})
	s.step("the cluster can't be deleted under its job", func() {
		s.submitByHand()
		s.flink("delete", "session", "--yes").fails(5, outcome.SessionInUse).naming("sessionjob/ledger", "by hand", "--cascade")
		s.flink("delete", "session", "--yes", "--cascade").fails(5, outcome.SessionInUse).naming("by hand")
		job.keepsRunning()
	})
	s.step("unless the job goes first", func() {
		s.flink("delete", "session", "--yes", "--cascade", "--no-savepoint").exits(0)
		s.expectDeleted("session")
		if s.driver == operator && s.exists("flinksessionjob/ledger") {
			s.t.Fatal("the FlinkSessionJob still exists")
		}
		job.didNotStartAgain()
	})
}

// submitByHand runs a second job on the session cluster, past the plugin and the operator.
func (s *scenario) submitByHand() {
	s.t.Helper()
	s.kubectl("exec", "deployment/session", "--", "flink", "run", "--detached", "--jobmanager", "localhost:8081",
		"/opt/flink/examples/ledger.jar", "--name", "stranger")
}
