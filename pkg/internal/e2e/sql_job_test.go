//go:build e2e

package e2e

import (
	"os"
	"strings"
)

// query is the lab's SQL job, which counts ticks, and reads its statements from a ConfigMap.
type query struct {
	s   *scenario
	job manifest
	sql string
}

func (s *scenario) query() query {
	s.t.Helper()
	sql, err := os.ReadFile(projectRoot + "/scripts/lab/prod/counts.sql")
	s.must(err)
	job := s.ledger().with("metadata.name", "counts").with("spec.image", cluster.images+":prod").
		with("spec.job.jarURI", "local:///opt/flink/examples/sql-runner.jar").withArgs("/queries/counts.sql").
		with("spec.podTemplate.spec.volumes", []any{
			map[string]any{"name": "state", "hostPath": map[string]any{"path": "/var/lib/flink-state"}},
			map[string]any{"name": "queries", "configMap": map[string]any{"name": "queries"}},
		}).
		with("spec.podTemplate.spec.containers", []any{map[string]any{"name": "flink-main-container", "volumeMounts": []any{
			map[string]any{"name": "state", "mountPath": "/state"}, map[string]any{"name": "queries", "mountPath": "/queries"},
		}}})
	return query{s, job, string(sql)}
}

func (q query) files() []manifest {
	return []manifest{configMap("queries", map[string]any{"counts.sql": q.sql}), q.job}
}

// edited replaces a part of the statements.
func (q query) edited(old, replacement string) query {
	q.s.t.Helper()
	if !strings.Contains(q.sql, old) {
		q.s.t.Fatalf("the query has no %q", old)
	}
	q.sql = strings.Replace(q.sql, old, replacement, 1)
	return q
}

func (q query) with(path string, value any) query {
	q.job = q.job.with(path, value)
	return q
}

// inPython runs the same statements through a PyFlink program.
func (q query) inPython(file string) query {
	q.job = q.job.with("spec.image", cluster.images+":prod-py").with("spec.job.entryClass", "org.apache.flink.client.python.PythonDriver").
		with("spec.job.jarURI", "local:///opt/flink/opt/flink-python-1.20.0.jar").
		withArgs("-pyclientexec", "/opt/python/bin/python", "-py", file, "/queries/counts.sql")
	return q
}

// expectCounting proves from its TaskManagers' logs whether the present run has begun the count anew.
func (q query) expectCounting(anew bool) {
	s := q.s
	s.t.Helper()
	var log string
	s.await("the query's output", func() bool {
		log, _ = s.tryKubectl("logs", "-l", "app=counts,component=taskmanager", "--tail=-1")
		return strings.Contains(log, "+U[")
	})
	if began := strings.Contains(log, "+I["); began != anew {
		s.t.Fatalf("the count began anew: %v, want %v", began, anew)
	}
}
