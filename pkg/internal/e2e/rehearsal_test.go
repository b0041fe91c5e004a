//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"kubectl-flink/pkg/internal/e2e/measure"
	"kubectl-flink/pkg/internal/outcome"
)

// A tally counts, over all jobs and drivers, the releases of each sort and those that ended as they should.
type tally struct {
	sync.Mutex
	kinds                   map[bool]map[string]bool
	bad, refused, sound, ok int
}

// gate ships releases at one running job.
type gate struct {
	*scenario
	name  string
	tally *tally
}

// counted is a check that enters the tally, unless go test passes it over.
func (g gate) counted(kind string, sound bool, part func()) {
	ran := false
	passed := g.check(kind, func() {
		ran = true
		part()
	})
	if !ran {
		return
	}
	t := g.tally
	t.Lock()
	defer t.Unlock()
	if t.kinds == nil {
		t.kinds = map[bool]map[string]bool{false: {}, true: {}}
	}
	t.kinds[sound][g.name+": "+kind] = true
	all, right := &t.bad, &t.refused
	if sound {
		all, right = &t.sound, &t.ok
	}
	if *all++; passed {
		*right++
	}
}

func (t *tally) String() string {
	return measure.Table{
		{"Releases", "Kinds", "Shipped", "Result"},
		{"Bad", fmt.Sprint(len(t.kinds[false])), fmt.Sprint(t.bad), fmt.Sprint(t.refused, " refused before the stop, with the right cause")},
		{"Sound", fmt.Sprint(len(t.kinds[true])), fmt.Sprint(t.sound), fmt.Sprint(t.sound-t.ok, " refused or failed")},
	}.String()
}

// run identifies the job's pods and, by Flink's own word, its one run: a task that was fenced or restarted would show.
func (g gate) run() string {
	g.t.Helper()
	var overview struct {
		Jobs []struct {
			JID, State string
			Since      int64 `json:"last-modification"`
		}
	}
	g.must(json.Unmarshal([]byte(g.kubectl("get", "--raw", "/api/v1/namespaces/"+g.namespace+"/services/"+g.name+"-rest:8081/proxy/jobs/overview")), &overview))
	pods := g.kubectl("get", "pods", "-l", "app="+g.name, "-o", "jsonpath={.items[*].metadata.uid} {.items[*].status.containerStatuses[*].restartCount}")
	return fmt.Sprint(overview.Jobs, pods)
}

// refuses proves that a command is turned away for one of these causes, and that the job runs on untouched.
func (g gate) refuses(kind string, ship func() *command, naming []string, causes ...outcome.Code) {
	g.counted(kind, false, func() {
		before := g.run()
		c := ship().exits(2, 5)
		if code := c.result().Cause.Code; !slices.Contains(causes, code) {
			c.because(causes[0])
		}
		g.t.Log(c.naming(naming...).result().Cause.Message)
		g.equal("the job's run", g.run(), before)
		g.equal("what is left of the rehearsal", g.kubectl("get", "pods,configmaps", "-l", "kubectl-flink/probe", "-o", "name"), "")
	})
}

// passes proves that a release is made, with just this left unproven beforehand.
func (g gate) passes(kind string, files []manifest, unproven string, witness func(), flags ...string) {
	g.counted(kind, true, func() {
		r := g.deployAll(files, append(flags, "--require-checkpoint")...).succeeds()
		if doubts := strings.Join(r.Unproven, "\n"); !strings.Contains(doubts, unproven) || unproven == "" && (doubts != "" || len(r.Operators) == 0) {
			g.t.Fatalf("unproven is %q, want %q; the operators are %+v", doubts, unproven, r.Operators)
		}
		witness()
	})
}

func (g gate) shipping(files ...manifest) func() *command {
	return func() *command { return g.deployAll(files) }
}

func words(list ...string) []string { return list }

// TestRehearsals prints how many bad releases never reach the running job, and how many sound ones are turned away.
func TestRehearsals(t *testing.T) {
	if os.Getenv("E2E_REHEARSALS") != "1" {
		t.Skip("make test-rehearsal runs this")
	}
	needServices(t)
	if _, err := lab(t.Context(), "pyflink"); err != nil {
		t.Fatal(err)
	}
	counted := &tally{}
	t.Cleanup(func() { fmt.Printf("\n%s\n", counted) })
	for _, d := range []driver{operator, direct} {
		t.Run("orders/"+string(d), func(t *testing.T) {
			s := inParallel(t, d)
			o, g := s.orders(), gate{s, "orders", counted}
			s.step("deploy", o.deploy)
			g.badOrders(o)
			g.soundOrders(o)
			o.endsExact()
		})
		t.Run("sql/"+string(d), func(t *testing.T) {
			s := inParallel(t, d)
			q, g := s.query(), gate{s, "counts", counted}
			s.step("deploy", func() { s.deployAll(q.files(), "--require-checkpoint").succeeds() })
			g.badQueries(q)
			g.soundQueries(q)
		})
	}
}

// withVariable changes one of the main container's.
func (m manifest) withVariable(name, value string) manifest {
	changed := m.with("kind", m["kind"])
	containers := changed["spec"].(map[string]any)["podTemplate"].(map[string]any)["spec"].(map[string]any)["containers"].([]any)
	for _, variable := range containers[0].(map[string]any)["env"].([]any) {
		if variable := variable.(map[string]any); variable["name"] == name {
			variable["value"] = value
		}
	}
	return changed
}

func (g gate) renamedUID(o *orders) {
	g.refuses("a renamed uid", g.shipping(o.misfit()), words(`"count" (uid count, `, "iB)", "uid other"), outcome.StateMismatch)
}

func (g gate) wrongSecret(o *orders) {
	g.refuses("a wrong secret", g.shipping(o.good.withVariable("AWS_SECRET_ACCESS_KEY", "wrong-secret")), words("checkpoint directory", "403"), outcome.StorageUnwritable)
}

func (g gate) badOrders(o *orders) {
	good := o.good
	// An operator with its webhook turns these away by itself.
	memory := []outcome.Code{outcome.ConfigRejected, outcome.InvalidManifest, outcome.InvalidSpec}
	g.renamedUID(o)
	g.wrongSecret(o)
	g.refuses("too little memory", g.shipping(good.with("spec.taskManager.resource.memory", "700m")), words("emory"), memory...)
	g.refuses("sizes that do not add up", g.shipping(good.withConfig("taskmanager.memory.managed.size", "1200m")), words("emory"), memory...)
	g.refuses("scale above the maximum", func() *command { return g.flink("scale", "orders", "--parallelism=129") }, words("129", "128"), outcome.StateMismatch)
	for _, bad := range []struct {
		kind    string
		release manifest
		cause   outcome.Code
		naming  []string
	}{
		{"another maximum parallelism", o.withFault("--max-parallelism", "64"), outcome.StateMismatch, words(`"count"`, "64", "128")},
		{"a parallelism above the maximum", good.with("spec.job.parallelism", int64(200)), outcome.StateMismatch, words("200", "128")},
		{"all keyed state dropped", o.misfit().with("spec.job.allowNonRestoredState", true), outcome.StateLoss, words(`"count"`, "--allow-state-loss")},
		{"main throws", o.withFault("--fail-in-main"), outcome.MainFailed, words("asked to fail in main")},
		{"main builds no job", o.withFault("--no-job"), outcome.MainFailed, words("built no job")},
		{"main exits early", o.withFault("--no-job", "--exit"), outcome.MainFailed, words("ended its JVM")},
		{"a missing class", good.with("spec.job.entryClass", "Order"), outcome.JarUnavailable, words("ClassNotFoundException: Order")},
		{"a missing jar", good.with("spec.job.jarURI", "local:///opt/flink/usrlib/order.jar"), outcome.JarUnavailable, words("order.jar")},
		{"a plugin of another version", good.withVariable("ENABLE_BUILT_IN_PLUGINS", "flink-s3-fs-hadoop-1.19.1.jar"), outcome.EntrypointFailed, words("1.19.1.jar does not exist")},
		{"a plugin that only TaskManagers lack", good.with("spec.taskManager.podTemplate.spec.containers", []any{map[string]any{"name": mainContainer, "env": []any{
			map[string]any{"name": "ENABLE_BUILT_IN_PLUGINS", "value": "absent.jar"},
		}}}), outcome.EntrypointFailed, words("TaskManagers", "absent.jar")},
		{"a heap below Flink's own", good.withConfig("env.java.opts.jobmanager", "-Xmx64m"), outcome.ConfigRejected, words("jobmanager", "heap size")},
		{"a missing agent", good.withConfig("env.java.opts.taskmanager", "-javaagent:/opt/agent.jar"), outcome.ConfigRejected, words("taskmanager", "/opt/agent.jar")},
		{"an unknown state backend", good.withConfig("state.backend.type", "rocks"), outcome.ConfigRejected, words("rocks")},
		{"an unknown HA factory", good.withConfig("high-availability.type", "kubernets"), outcome.ConfigRejected, words("kubernets")},
		{"an HA directory without a plugin", good.withConfig("high-availability.storageDir", "gs://state/ha"), outcome.StorageUnwritable, words("HA directory gs://state/ha")},
	} {
		g.refuses(bad.kind, g.shipping(bad.release), bad.naming, bad.cause)
	}
	if g.driver == direct {
		warm := func() *command { return g.upgrade(o.withFault("--slot-group"), "--strategy=warm") }
		g.refuses("too few warm slots", warm, words("2 slot sharing groups", "1 slot"), outcome.Unsupported)
	}
	g.check("a job in a local environment is not run", func() {
		before := g.run()
		g.flink("check", "-f", g.file(o.withFault("--local"))).exits(0).saying("local or remote environment")
		g.equal("the job's run", g.run(), before)
	})
	g.step("the output is exact after all those rehearsals", o.catchesUp)
}

func (g gate) soundOrders(o *orders) {
	passes := func(kind string, release manifest, unproven string) {
		g.passes(kind, []manifest{release}, unproven, o.catchesUp)
	}
	passes("a slow main", o.withFault("--slow-main", "27"), "")
	passes("main awaits the job, and then exits", o.withFault("--await", "--exit"), "")
	passes("a new stateless operator, and one that finishes", o.withFault("--trim", "--bounded-branch"), "")
	passes("main catches Throwable, beside a finished operator", o.withFault("--trim", "--bounded-branch", "--catch-all"), "")
	lastState := o.good.with("spec.job.upgradeMode", "last-state")
	g.refuses("HA data with an operator that is gone", g.shipping(lastState), words(`"trim"`, "upgradeMode savepoint"), outcome.StateMismatch)
	passes("both are removed, and the maximum parallelism is spelled out", o.withFault("--max-parallelism", "128"), "")

	shared := []any{map[string]any{"name": "shared", "mountPath": "/shared"}}
	passes("main needs a sidecar", o.withFault("--read", "/shared/token").with("spec.jobManager.podTemplate.spec", map[string]any{
		"terminationGracePeriodSeconds": int64(1),
		"volumes":                       []any{map[string]any{"name": "shared", "emptyDir": map[string]any{}}},
		"containers": []any{
			map[string]any{"name": "flink-main-container", "volumeMounts": shared},
			map[string]any{"name": "tokens", "image": o.good.image(), "volumeMounts": shared, "command": []any{"bash", "-c", "touch /shared/token; exec sleep infinity"}},
		},
	}), "sidecar tokens")
}

const (
	pythonRunner = "/opt/flink/examples/sql_runner.py"
	grouped      = "FROM ticks GROUP BY k"
	regrouped    = "FROM (SELECT DISTINCT k, RAND() AS r FROM ticks) GROUP BY k"
)

func (g gate) badQueries(q query) {
	for _, bad := range []struct {
		kind    string
		release query
		cause   outcome.Code
		naming  []string
	}{
		{"a changed query", q.edited(grouped, regrouped), outcome.StateMismatch, words("GroupAggregate[", "changed SQL query gets new operator ids")},
		{"a syntax error", q.edited("SELECT", "SELCT"), outcome.MainFailed, words("SQL parse failed")},
		{"an unknown connector", q.edited("'print'", "'prnt'"), outcome.MainFailed, words("prnt")},
		{"a class that is too new", q.with("spec.job.jarURI", "local:///opt/flink/examples/too-new.jar"), outcome.JarUnavailable, words("more recent version of the Java")},
		{"a missing Python file", q.inPython("/opt/flink/examples/absent.py"), outcome.MainFailed, words("absent.py")},
		{"a changed query in PyFlink", q.inPython(pythonRunner).edited(grouped, regrouped), outcome.StateMismatch, words("GroupAggregate[")},
	} {
		g.refuses(bad.kind, g.shipping(bad.release.files()...), bad.naming, bad.cause)
		g.equal("the query", g.field("configmap/queries", `.data.counts\.sql`), strings.TrimSpace(q.sql))
	}
	g.check("another aggregate in the same place is doubted", func() {
		g.flink("check", "-f", g.file(q.edited("COUNT(*)", "COUNT(DISTINCT k)").files()...)).exits(0).saying("GroupAggregate[", "has changed and has no uid")
	})
}

func (g gate) soundQueries(q query) {
	passes := func(kind string, release query) {
		q = release
		g.passes(kind, q.files(), "", func() { q.expectCounting(false) })
	}
	passes("another option of a table, without uids", q.edited("'rows-per-second'='2'", "'rows-per-second'='4'"))
	passes("the same query in PyFlink", q.inPython(pythonRunner))
	q = g.query()
	q.job = q.job.withConfig("taskmanager.numberOfTaskSlots", "2").
		withConfig("env.java.opts.jobmanager", "-Xss2m -XX:+UnknownToThisJava").withConfig("env.java.opts.taskmanager", "-Xlog:gc:file=${FLINK_LOG_PREFIX}.gc")
	passes("more slots, and JVM options", q)
	passes("a higher parallelism", q.with("spec.job.parallelism", int64(2)))
	anew := q.edited(grouped, regrouped).with("spec.job.allowNonRestoredState", true)
	g.passes("a changed query that may drop its state", anew.files(), "", func() { anew.expectCounting(true) }, "--allow-state-loss")
}
