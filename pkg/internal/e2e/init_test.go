//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"kubectl-flink/pkg/internal/outcome"
)

// scriptOfAClient has what people write for Flink's SQL client, and a credential from a Secret.
const scriptOfAClient = `-- it's the count; of ticks
SET 'pipeline.name' = 'a;b';
CREATE TABLE ticks (k INT) WITH ('connector'='datagen','rows-per-second'='2','fields.k.min'='1','fields.k.max'='1');
CREATE TABLE shown (k INT, n BIGINT) WITH ('connector'='print', 'print-identifier' = '${env:AWS_ACCESS_KEY_ID}; it''s');
CREATE TABLE nowhere (k INT) WITH ('connector'='blackhole'); /* a; comment */
EXECUTE STATEMENT SET BEGIN
INSERT INTO shown SELECT k, COUNT(*) FROM ticks GROUP BY k;
INSERT INTO nowhere SELECT k FROM ticks /*+ OPTIONS('rows-per-second'='1') */;
END -- with no semicolon`

const countsInPython = `from pyflink.table import EnvironmentSettings, TableEnvironment

tables = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
tables.execute_sql("CREATE TABLE ticks (k INT) WITH ('connector'='datagen','rows-per-second'='2','fields.k.min'='1','fields.k.max'='1')")
tables.execute_sql("CREATE TABLE shown (k INT, n BIGINT) WITH ('connector'='print')")
tables.execute_sql("INSERT INTO shown SELECT k, COUNT(*) FROM ticks GROUP BY k")
`

func TestInitSQL(t *testing.T) {
	needServices(t)
	s := inParallel(t, operator)
	s.addStoreSecret()
	s.start("check", "-f", s.initialised("prod", "--sql", scriptOfAClient)).exits(0).saying("GroupAggregate", "shown", "nowhere")
}

func TestLongInitSQL(t *testing.T) {
	longOnly(t)
	needServices(t)
	s := inParallel(t, operator)
	s.runsFromInit("prod", "--sql", scriptOfAClient)
	s.equal("the output's label", strings.SplitN(s.lastOutput(), ">", 2)[0], "labkey; it's")
	changed := s.initialised("prod", "--sql", strings.Replace(scriptOfAClient, "FROM ticks GROUP BY", "FROM ticks WHERE k > 0 GROUP BY", 1))
	s.flink("check", "-f", changed).fails(5, outcome.StateMismatch)
}

// init refuses these statements, so they reach the runner only through an edit of its manifest.
func TestLongSQLRunnerRefuses(t *testing.T) {
	longOnly(t)
	needServices(t)
	s := inParallel(t, operator)
	s.addStoreSecret()
	sound, err := os.ReadFile(s.initialised("prod", "--sql", scriptOfAClient))
	if err != nil {
		t.Fatal(err)
	}
	for statement, want := range map[string]string{
		"SELECT 1;": "a query outside of an INSERT",
		"SET 'execution.savepoint.path' = 's3://state/old';":      "sets execution.savepoint.path",
		"SET 'execution.state-recovery.path' = 's3://state/old';": "sets execution.state-recovery.path",
		"SET 'pipeline.name' = '${env:UNSET}';":                   "the variable UNSET",
	} {
		edited := strings.Replace(string(sound), "SET 'pipeline.name' = 'a;b';", statement, 1)
		s.start("check", "-f", s.writeFile(edited)).exits(5).saying(want)
	}
}

func TestLongInitPython(t *testing.T) {
	longOnly(t)
	needServices(t)
	if _, err := lab(t.Context(), "pyflink"); err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	for _, d := range []driver{operator, direct} {
		t.Run(string(d), func(t *testing.T) { inParallel(t, d).runsFromInit("prod-py", "--python", countsInPython) })
	}
}

// initialised is the file that init writes for a program.
func (s *scenario) initialised(tag, kind, program string) string {
	s.t.Helper()
	c := s.start("init", "counts", "--image", cluster.images+":"+tag, "--flink-version", s.flinkVersion(flink1), kind, s.writeFile(program),
		"--state-dir", s.bucketDir("state"), "--secret", "s3", "--set", "flinkConfiguration.s3.endpoint=http://10.77.0.1:9000",
		"--set", "jobManager.resource.cpu=0.1", "--set", "taskManager.resource.cpu=0.1", "--set", "job.parallelism=1").exits(0)
	return s.writeFile(c.stdout.String())
}

func (s *scenario) addStoreSecret() {
	s.kubectl("create", "secret", "generic", "s3", "--from-literal=AWS_ACCESS_KEY_ID=labkey", "--from-literal=AWS_SECRET_ACCESS_KEY=labsecret123")
}

func (s *scenario) runsFromInit(tag, kind, program string) {
	s.t.Helper()
	s.addStoreSecret()
	if r := s.flink("deploy", "-f", s.initialised(tag, kind, program), "--driver="+string(s.driver)).succeeds(); len(r.Warnings)+len(r.Unproven) > 0 {
		s.t.Fatalf("got %v and %v, want no doubt", r.Warnings, r.Unproven)
	}
	query{s: s}.expectCounting(true)
	s.expectStored("state", s.flink("restart", "counts").succeeds().RestoredFrom)
	query{s: s}.expectCounting(false)
}

func (s *scenario) lastOutput() (last string) {
	for line := range strings.Lines(s.kubectl("logs", "-l", "app=counts,component=taskmanager", "--tail=-1")) {
		if strings.Contains(line, "+U[") {
			last = line
		}
	}
	return last
}

func TestUnknownFields(t *testing.T) {
	t.Parallel()
	for _, d := range []driver{operator, direct} {
		t.Run(string(d), func(t *testing.T) {
			s := inParallel(t, d)
			m := s.ledger().with("spec.job.state", "suspended").with("spec.executionRoleArn", "a").with("spec.job.entryClas", "b")
			s.deploy(m).exits(2).saying("entryClas")
			s.deploy(m.without("spec.job.entryClas")).exits(2).naming("executionRoleArn")
			s.expectNothingCreated()
			s.deploy(m, "--validate=warn").saying("executionRoleArn", "entryClas").succeeds()
			s.deploy(m, "--validate=ignore").changesNothing()
			s.deploy(m.without("spec.job.entryClas").without("spec.executionRoleArn")).changesNothing()
		})
	}
}

func TestVersions(t *testing.T) {
	if os.Getenv("E2E_VERSIONS") == "" {
		t.Skip("make test-versions runs it")
	}
	t.Run(flink2+"/direct", func(t *testing.T) { inBothModes(t, direct, flink2, lifeCycle) })
	for _, release := range []string{"1.18", "1.19"} {
		for _, d := range []driver{operator, direct} {
			t.Run(release+"/"+string(d), func(t *testing.T) { inBothModes(t, d, release, lifeCycle) })
		}
		t.Run(release+"/warm", func(t *testing.T) {
			s := inParallel(t, direct)
			m := s.ledgerOn(release)
			job := s.running(m)
			s.upgrade(m.nextRelease(), warm).succeeds()
			job.carriedOver()
		})
	}
}
