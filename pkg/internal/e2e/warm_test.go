//go:build e2e

package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"kubectl-flink/pkg/internal/outcome"
)

const warm = "--strategy=warm"

func TestDirectWarmUpgrades(t *testing.T) {
	s := inParallel(t, direct)
	m := s.ledger().with("spec.ingress.template", "ledger.example.com")
	job := s.running(m)
	front := s.front()
	s.step("no ingress leads to a cluster that takes jars unasked", func() {
		s.upgrade(m.nextRelease(), warm).fails(5, outcome.Unsupported).naming("Ingress", "--expose-jar-api")
		s.expectOnlyCluster("ledger", m)
	})
	for _, cluster := range []string{"ledger-warm-a", "ledger-warm-b"} {
		s.step("to "+cluster, func() {
			m = m.nextRelease()
			r := s.upgrade(m, warm, "--expose-jar-api").succeeds()
			job.carriedOver()
			s.equal("restoredFrom", r.RestoredFrom, r.Savepoint)
			s.expectOnlyCluster(cluster, m)
			jobs := s.kubectl("get", "--raw", "/api/v1/namespaces/"+s.namespace+"/services/ledger-rest:8081/proxy/jobs")
			if strings.Count(jobs, "FINISHED") != 1 {
				s.t.Fatalf("the primer has not finished: %s", jobs)
			}
			s.equal("the Service and the Ingress", s.front(), front)
		})
	}
	s.step("main throws", func() {
		s.upgrade(m.withArgs("--fail-in-main"), warm, "--expose-jar-api", "--rehearse=false").fails(5, outcome.MainFailed).
			naming("asked to fail in main").saying("still running as it was")
		job.keepsRunning()
		s.expectOnlyCluster("ledger-warm-b", m)
		s.expectHealth("ledger", "healthy")
		s.start("logs", "ledger").exits(0).saying("LEDGER start=")
	})
	s.step("guarded", func() {
		m = m.nextRelease()
		s.upgrade(m, "--rehearse=false").succeeds()
		job.carriedOver()
		s.expectOnlyCluster("ledger", m)
	})
}

// front identifies the job's Service and Ingress, and says where the Ingress leads.
func (s *scenario) front() string {
	s.t.Helper()
	return strings.Join([]string{
		s.field("service/ledger-rest", ".metadata.uid"), s.field("ingress/ledger", ".metadata.uid"),
		s.field("ingress/ledger", ".spec.rules[0].http.paths[0].backend.service.name"),
	}, " ")
}

// expectOnlyCluster proves that the job has one cluster, that it runs this release, and that the REST Service leads to it.
func (s *scenario) expectOnlyCluster(name string, m manifest) {
	s.t.Helper()
	owners := strings.Fields(s.kubectl("get", "deployments,pods,services,configmaps", "-l", clusterParts, "-o", "jsonpath={.items[*].metadata.labels.app}"))
	s.equal("the clusters", strings.Join(slices.Compact(owners), " "), name)
	s.equal("the image", s.field("deployment/"+name, ".spec.template.spec.containers[0].image"), m.image())
	s.await("the REST Service to lead to "+name, func() bool {
		config, _ := s.tryKubectl("get", "--raw", "/api/v1/namespaces/"+s.namespace+"/services/ledger-rest:8081/proxy/jobmanager/config")
		return strings.Contains(config, `{"key":"kubernetes.cluster-id","value":"`+name+`"}`)
	})
}

func TestLongWarmTwentyInARow(t *testing.T) {
	longOnly(t)
	s := inParallel(t, direct)
	m := s.ledger()
	job := s.running(m)
	downtimes := make([]time.Duration, 20)
	for i := range downtimes {
		m = m.nextRelease()
		s.upgrade(m, warm, "--stable-for=0").succeeds()
		downtimes[i] = job.carriedOver()
	}
	s.expectOnlyCluster("ledger-warm-b", m)
	slices.Sort(downtimes)
	t.Logf("down for %s to %s, median %s", downtimes[0], downtimes[19], (downtimes[9]+downtimes[10])/2)
}

func TestLongWarmWithHA(t *testing.T) {
	longOnly(t)
	s := inParallel(t, direct)
	m := s.highlyAvailable(s.ledgerOn(flink2))
	job := s.running(m)
	m = m.nextRelease()
	s.upgrade(m, warm).succeeds()
	job.carriedOver()
	s.step("a rollback returns to the previous cluster", func() {
		cluster := s.field("deployment/ledger-warm-a", ".metadata.uid")
		s.upgrade(m.withArgs("--fail-after", "3"), warm, "--rollback-on-failure", "--stable-for=6s").fails(4, outcome.JobRestarted)
		job.cameBack()
		s.expectOnlyCluster("ledger-warm-a", m)
		s.equal("the cluster", s.field("deployment/ledger-warm-a", ".metadata.uid"), cluster)
	})
	s.step("the JobManager is lost", func() {
		s.kubectl("delete", "pods", "-l", "component=jobmanager")
		job.restoredACheckpoint()
		s.flink("wait", "ledger", "--for=checkpoint").exits(0)
	})
	s.step("delete", func() {
		s.expectSavepoint(s.flink("delete", "ledger", "--yes").succeeds())
		s.expectDeleted("ledger")
	})
}

func TestLongWarmWithoutHA(t *testing.T) {
	longOnly(t)
	s := inParallel(t, direct)
	m := s.ledger().with("spec.mode", "standalone")
	job := s.running(m)
	s.flink("restart", "ledger", warm).succeeds()
	job.carriedOver()
	s.step("the JobManager is lost", func() {
		job.keepsRunning()
		s.kubectl("delete", "pods", "-l", "component=jobmanager", "--wait=false")
		s.await("the job to end", func() bool { return job.lastRun().Stopped })
		s.expectHealth("ledger", "stuck")
		s.flink("unstick", "ledger", "--yes").succeeds()
		job.restoredACheckpoint()
	})
	s.step("suspend", func() {
		s.flink("restart", "ledger", warm).succeeds()
		job.carriedOver()
		s.expectSavepoint(s.flink("suspend", "ledger").succeeds())
		s.expectNoCluster()
	})
}

// surviveWarmKills kills warm upgrades, and their reruns too, and proves each hand-over.
func (s *scenario) surviveWarmKills(m manifest, kills int, random *rand.Rand) {
	job := s.running(m)
	moments := []string{"check: done", "warm up: waiting", "warm up: done", "stop: done", "start: done", "soak: done"}
	for round := 0; kills > 0; round++ {
		m = m.nextRelease()
		args := []string{"upgrade", "-f", s.file(m), warm}
		for _, i := range slices.Sorted(slices.Values(random.Perm(len(moments))[:3])) {
			if kills > 0 && s.killAt(moments[i:], time.Duration(random.IntN(300))*time.Millisecond, args) {
				kills--
			}
		}
		s.flink(args...).exits(0)
		job.carriedOver()
		s.expectOnlyCluster([]string{"ledger-warm-a", "ledger-warm-b"}[round%2], m)
	}
	s.expectHealth("ledger", "healthy")
}
