package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/flinkrest"
	"kubectl-flink/pkg/internal/kube"
)

const (
	checkpointEvery = 5 * time.Second
	// The job reads its version, and what is wrong with it, from its configuration.
	versionKey, flawKey = "ledger.version", "ledger.flaw"
	mainThrows, crashes = "main-throws", "crashes"
	jobIDKey            = "$internal.pipeline.job-id"
)

// program is what a job graph holds.
type program struct{ Version, Flaw, RestorePath string }

func programOf(config flinkconf.Config, restorePath string) program {
	return program{Version: config[versionKey], Flaw: config[flawKey], RestorePath: restorePath}
}

// snapshot is a checkpoint or savepoint of the job's one piece of state, a counter.
type snapshot struct {
	flinkrest.Checkpoint
	count int
}

// trigger is a savepoint that was asked for.
type trigger struct {
	id, directory, path, failure string
	stop, done                   bool
	due                          time.Time
}

type job struct {
	program
	id                 string
	state              flinkrest.JobState
	started, since     time.Time
	due                time.Time
	working            bool
	count              int
	checkpointID       int64
	restored           *snapshot
	checkpoint         *snapshot
	savepoint          *snapshot
	triggers           []trigger
	failure            string
	failed             time.Time
	statistics         []byte
	statisticsGoodTill time.Time
}

type jobManager struct {
	cluster string
	config  flinkconf.Config
	answers time.Time
	booted  bool
	jobs    []*job
	jars    []string
}

func (m *jobManager) clone() *jobManager {
	c := *m
	c.jars = slices.Clone(m.jars)
	c.jobs = cloneEach(m.jobs, func(j *job) *job {
		c := *j
		c.triggers = slices.Clone(j.triggers)
		return &c
	})
	return &c
}

func (m *jobManager) job(id string) *job {
	if m == nil {
		return nil
	}
	return first(m.jobs, func(j *job) bool { return j.id == id })
}

func (m *jobManager) isApplication() bool { return m.config[jobIDKey] != "" }

func (m *jobManager) resultKey(id string) string {
	return m.config["job-result-store.storage-path"] + "/" + id
}

func (j *job) become(state flinkrest.JobState) { j.state, j.since = state, time.Now() }

func (j *job) newest() *snapshot {
	for _, s := range []*snapshot{j.savepoint, j.checkpoint} {
		if s != nil && s.ID == j.checkpointID {
			return s
		}
	}
	return j.restored
}

func (w *world) runJobManager(p *pod) {
	m := p.jobManager
	if !reached(m.answers) {
		return
	}
	if !m.booted {
		m.booted = true
		w.boot(m)
	}
	created, running := w.taskManagersOf(m.cluster)
	for _, j := range m.jobs {
		owner := w.get(deployments, m.cluster)
		if created == 0 && !j.state.Ended() && p.template.Labels["type"] == native && owner != nil && !owner.deleting {
			template := p.template.DeepCopy()
			template.Labels[kube.ComponentLabel] = kube.TaskManager
			w.createPod(owner, template)
			created++
		}
		w.runJob(m, j, running > 0)
	}
}

// boot recovers the jobs in the HA data. An application then runs its main method, whatever came of an earlier run.
func (w *world) boot(m *jobManager) {
	if m.config.HA() {
		for key, graph := range w.haData(m, "cluster", nil) {
			w.submit(m, strings.TrimPrefix(key, "jobGraph-"), decode[program]([]byte(graph)))
		}
	}
	if m.isApplication() {
		w.submit(m, m.config[jobIDKey], programOf(m.config, m.config.Get(flinkconf.RestorePath)))
	}
}

// haData reads, and may first edit, one of a cluster's HA ConfigMaps.
func (w *world) haData(m *jobManager, part string, edit func(data map[string]string)) map[string]string {
	name := m.cluster + "-" + part + "-config-map"
	stored := w.get(configMaps, name)
	if stored == nil {
		stored = w.create(configMaps, named(name, map[string]string{kube.ClusterLabel: m.cluster, "type": native}, tree{"data": tree{}}))
	}
	data := map[string]string{}
	maps.Copy(data, stored.data())
	if edit != nil {
		edit(data)
		w.set(stored, "data", decode[tree](encode(data)))
	}
	return data
}

// submit reports false for an id that the cluster knows, or remembers to have ended.
func (w *world) submit(m *jobManager, id string, code program) bool {
	if m.job(id) != nil || m.config.HA() && w.results[m.resultKey(id)] {
		return false
	}
	j := &job{program: code, id: id, started: time.Now(), due: w.after(tick, 5*tick)}
	j.become("INITIALIZING")
	m.jobs = append(m.jobs, j)
	if code.Flaw == mainThrows {
		w.finish(m, j, flinkrest.Failed, "org.apache.flink.client.program.ProgramInvocationException: The main method caused an error: boom")
	} else if m.config.HA() {
		w.haData(m, "cluster", func(data map[string]string) { data["jobGraph-"+id] = string(encode(code)) })
	}
	return true
}

func (w *world) runJob(m *jobManager, j *job, hasSlots bool) {
	switch {
	case j.state.Ended():
	case j.state == "INITIALIZING":
		if reached(j.due) {
			w.restore(m, j)
		}
	case j.state == "CANCELLING":
		if reached(j.due) {
			w.finish(m, j, flinkrest.Canceled, "")
		}
	case !hasSlots:
		w.halt(j, "it lost its TaskManager")
	case j.Flaw == crashes:
		if reached(j.due) {
			j.become(flinkrest.Restarting)
			j.failure, j.failed, j.due = "java.lang.IllegalStateException: boom", time.Now(), time.Now().Add(time.Second)
		}
	case !j.working:
		if s := j.newest(); s != nil {
			j.count = s.count
		}
		w.checkStart(j)
		j.working, j.due = true, time.Now().Add(checkpointEvery)
	default:
		j.count++
		w.ledger.reached = j.count
		if reached(j.due) {
			w.takeCheckpoint(m, j)
		}
	}
	w.runTriggers(m, j)
}

// restore prefers a checkpoint in the HA data to the path that the job was given.
func (w *world) restore(m *jobManager, j *job) {
	path, fromHA := j.RestorePath, false
	if w.defects.restorePathIgnored {
		path = ""
	}
	if m.config.HA() {
		if newest := w.haData(m, j.id, nil)["checkpointID"]; newest != "" {
			path, fromHA = newest, true
		}
	}
	if path != "" {
		found, exists := w.files[path]
		if !exists {
			w.finish(m, j, flinkrest.Failed, "java.io.FileNotFoundException: Cannot find checkpoint or savepoint file/directory '"+path+"'")
			return
		}
		found.Type = ""
		j.restored, j.checkpointID = &found, found.ID
		if m.config.HA() && !fromHA {
			w.haData(m, j.id, func(data map[string]string) { data["checkpointID"] = path })
		}
	}
	j.become(flinkrest.Running)
}

func (w *world) snapshot(j *job, kind, path string) *snapshot {
	j.checkpointID++
	s := snapshot{count: j.count, Checkpoint: flinkrest.Checkpoint{
		ID: j.checkpointID, Status: "COMPLETED", Type: kind, IsSavepoint: kind != "CHECKPOINT", Path: path, Triggered: millis(time.Now()),
	}}
	w.files[path] = s
	return &s
}

func (w *world) takeCheckpoint(m *jobManager, j *job) {
	if j.checkpoint != nil {
		delete(w.files, j.checkpoint.Path)
	}
	j.checkpoint = w.snapshot(j, "CHECKPOINT", fmt.Sprintf("s3://state/checkpoints/%s/chk-%d", j.id, j.checkpointID+1))
	j.due, w.ledger.durable = time.Now().Add(checkpointEvery), j.count
	if m.config.HA() {
		w.haData(m, j.id, func(data map[string]string) { data["checkpointID"] = j.checkpoint.Path })
	}
}

// askForSavepoint starts nothing for an id that it has seen.
func (w *world) askForSavepoint(j *job, id, directory string, stop bool) {
	if j.trigger(id) == nil {
		j.triggers = append(j.triggers, trigger{id: id, directory: directory, stop: stop, due: w.after(tick, pick(w.random, 5*tick, 5*tick, 4*time.Second))})
	}
}

// trigger is nil once Flink has forgotten the result.
func (j *job) trigger(id string) *trigger {
	for i, t := range j.triggers {
		if t.id == id && time.Since(t.due) < 5*time.Minute {
			return &j.triggers[i]
		}
	}
	return nil
}

func (w *world) runTriggers(m *jobManager, j *job) {
	for i := range j.triggers {
		t := &j.triggers[i]
		switch {
		case t.done:
		case !j.working:
			t.done, t.failure = true, "org.apache.flink.runtime.checkpoint.CheckpointException: Not all required tasks are currently running."
		case reached(t.due):
			t.done, t.path = true, fmt.Sprintf("%s/savepoint-%d", t.directory, w.next())
			j.savepoint = w.snapshot(j, "SAVEPOINT", t.path)
			if t.stop {
				j.savepoint.Type, w.ledger.durable = "SYNC_SAVEPOINT", j.count
				w.finish(m, j, flinkrest.Finished, "")
			}
		}
	}
}

func (w *world) cancel(j *job) {
	if j != nil && !j.state.Ended() && j.state != "CANCELLING" {
		w.halt(j, "it was canceled")
		j.become("CANCELLING")
		j.due = w.after(tick, 5*tick)
	}
}

// finish ends a job for good. Its HA data goes, and so does the checkpoint of one that finished.
func (w *world) finish(m *jobManager, j *job, state flinkrest.JobState, failure string) {
	w.halt(j, "it is "+string(state))
	j.become(state)
	j.failure, j.failed = failure, time.Now()
	if state == flinkrest.Finished && j.checkpoint != nil {
		delete(w.files, j.checkpoint.Path)
	}
	if !m.config.HA() {
		return
	}
	w.results[m.resultKey(j.id)] = true
	w.haData(m, "cluster", func(data map[string]string) { delete(data, "jobGraph-"+j.id) })
	if stored := w.get(configMaps, m.cluster+"-"+j.id+"-config-map"); stored != nil {
		w.remove(stored, metav1.DeletePropagationBackground)
	}
}

func (w *world) halt(j *job, why string) {
	if j.working {
		j.working = false
		w.log("flink: %s stops at count %d, as %s", j.Version, j.count, why)
	}
}

// workingJobs lists the jobs, in any cluster, that process records now.
func (w *world) workingJobs() []*job {
	var working []*job
	for _, p := range w.pods {
		if p.jobManager != nil {
			working = append(working, slices.DeleteFunc(slices.Clone(p.jobManager.jobs), func(j *job) bool { return !j.working })...)
		}
	}
	return working
}

func millis(moment time.Time) flinkrest.Millis { return flinkrest.Millis(moment.UnixMilli()) }
