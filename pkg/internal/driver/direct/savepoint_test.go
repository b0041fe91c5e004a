package direct

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/flinkrest"
	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/record"
)

const (
	underWay  = `{"status":{"id":"IN_PROGRESS"}}`
	completed = `{"status":{"id":"COMPLETED"},"operation":{"location":"s3://b/ledger-t/savepoint-1"}}`
	failed    = `{"status":{"id":"COMPLETED"},"operation":{"failure-cause":{"stack-trace":"java.io.IOException: disk full"}}}`
	halfDone  = `{"status":{"id":"COMPLETED"},"operation":{"failure-cause":{"stack-trace":
		"StopWithSavepointStoppingException: A savepoint has been created at: s3://b/ledger-t/savepoint-1, but the corresponding job j failed during stopping."}}}`
)

// midStop is the world that a command leaves when it is killed after it has asked for the stop.
func midStop(t *testing.T, job flinkrest.JobState, result string) *world {
	t.Helper()
	w := newWorld(t, application)
	w.gate, w.work.Op.Trigger = closed, record.Trigger{ID: "t", Directory: "s3://b/ledger-t"}
	w.jobIs(job)
	if result != "" {
		w.answers["GET /jobs/j/savepoints/t"] = result
	}
	return w
}

func TestAStopIsSavedAndGatedBeforeItIsSent(t *testing.T) {
	w := newWorld(t, application)
	w.answers["POST /jobs/j/stop"] = `{}`
	progress, err := w.Stop(t.Context(), w.work)
	if want := []string{"save", "gate", "POST /jobs/j/stop"}; err != nil || !progress.Advancing || !slices.Equal(w.acts, want) {
		t.Fatalf("did %v, want %v; %+v, %v", w.acts, want, progress, err)
	}
	first := w.work.Op.Trigger
	if _, err := w.Stop(t.Context(), w.work); err != nil || w.work.Op.Trigger != first || !strings.HasPrefix(first.Directory, "s3://b/ledger-") {
		t.Errorf("trigger %v became %v; %v", first, w.work.Op.Trigger, err)
	}
}

func TestNothingIsSentWhileTheRecordCannotBeSaved(t *testing.T) {
	w := newWorld(t, application)
	w.work.Save = func(context.Context) error { return errors.New("no") }
	for range 2 {
		if _, err := w.Stop(t.Context(), w.work); err == nil || len(w.acts) > 0 {
			t.Fatalf("did %v; %v", w.acts, err)
		}
	}
}

func TestAStopIsFollowedToItsEnd(t *testing.T) {
	const path = "s3://b/ledger-t/savepoint-1"
	for name, c := range map[string]struct {
		job                flinkrest.JobState
		result, statistics string
		path, message      string
	}{
		"completed":             {job: flinkrest.Finished, result: completed, path: path},
		"failed while stopping": {job: flinkrest.Failed, result: halfDone, path: path},
		"failed":                {job: flinkrest.Running, result: failed, message: "disk full"},
		"forgotten":             {job: flinkrest.Finished, statistics: `{"latest":{"savepoint":{"id":7,"external_path":"` + path + `"}}}`, path: path},
		"forgotten, with only an older savepoint": {
			job: flinkrest.Failed, statistics: `{"latest":{"savepoint":{"id":7,"external_path":"s3://b/savepoint-0"}}}`, message: "s3://b/ledger-t",
		},
		"the job went on after it": {
			job: flinkrest.Failed, message: "FAILED",
			statistics: `{"latest":{"savepoint":{"id":7,"external_path":"` + path + `"},"completed":{"id":8,"external_path":"s3://b/chk-8"}}}`,
		},
		"lost in a failover": {message: "s3://b/ledger-t"},
	} {
		t.Run(name, func(t *testing.T) {
			w := midStop(t, c.job, c.result)
			if c.statistics != "" {
				w.answers["GET /jobs/j/checkpoints"] = c.statistics
			}
			progress, err := w.settle(t.Context(), w.Stop)
			instance, stopped := w.work.Record.Instance, c.path != ""
			if progress.Done != stopped || instance.Stopped != stopped || instance.State.Path != c.path || w.work.Op.State.Path != c.path || w.gate == open {
				t.Errorf("%+v, instance %+v, gate open %t; %v", progress, instance, w.gate, err)
			}
			if !stopped && (codeOf(err) != outcome.SavepointFailed || !strings.Contains(err.Error(), c.message)) {
				t.Errorf("got %v, want a failed savepoint and %q", err, c.message)
			}
		})
	}
}

func TestAStopWaitsOnlyForAJobManagerThatCanCome(t *testing.T) {
	leaving := func(phase corev1.PodPhase) kube.Cluster {
		meta := metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now()), Labels: map[string]string{kube.ComponentLabel: kube.JobManager}}
		return kube.Cluster{Pods: []*corev1.Pod{{ObjectMeta: meta, Status: corev1.PodStatus{Phase: phase}}}}
	}
	for name, c := range map[string]struct {
		cluster kube.Cluster
		code    outcome.Code
	}{
		"a Deployment":         {cluster: kube.Cluster{Name: "ledger", Deployments: []*appsv1.Deployment{{ObjectMeta: metav1.ObjectMeta{Name: "ledger"}}}}},
		"a pod on its way out": {cluster: leaving(corev1.PodRunning)},
		"a pod that has ended": {cluster: leaving(corev1.PodFailed), code: outcome.SavepointFailed},
		"nothing":              {code: outcome.SavepointFailed},
	} {
		t.Run(name, func(t *testing.T) {
			w := midStop(t, "", "")
			w.work.Resource.Put("kubernetes", "flinkConfiguration", "high-availability.type")
			w.work.REST, w.work.Flink, w.work.Cluster = nil, health.Flink{}, c.cluster
			if progress, err := w.settle(t.Context(), w.Stop); progress.Done || codeOf(err) != c.code {
				t.Errorf("%+v; %v", progress, err)
			}
		})
	}
}

func TestWithdrawOpensTheGateOnlyForAJobThatGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		job     flinkrest.JobState
		result  string
		gate    gate
		stopped bool
		code    outcome.Code
	}{
		"never sent":               {job: flinkrest.Running, gate: open},
		"failed":                   {job: flinkrest.Restarting, result: failed, gate: open},
		"failed, and killed it":    {job: flinkrest.Failed, result: failed},
		"failed, and is ending it": {job: "FAILING", result: failed},
		"under way":                {job: flinkrest.Running, result: underWay, code: outcome.Unfinished},
		"completed":                {job: flinkrest.Running, result: completed, stopped: true},
		"failed while stopping":    {job: flinkrest.Failed, result: halfDone, stopped: true},
		"forgotten":                {job: flinkrest.Finished},
		"unknown job":              {},
	} {
		t.Run(name, func(t *testing.T) {
			w := midStop(t, c.job, c.result)
			err := w.Withdraw(t.Context(), w.work)
			if codeOf(err) != c.code || w.gate != c.gate || w.work.Record.Instance.Stopped != c.stopped {
				t.Errorf("gate open %t, stopped %t; %v", w.gate, w.work.Record.Instance.Stopped, err)
			}
			if kept := w.work.Op.Trigger.ID != ""; kept == bool(c.gate) {
				t.Errorf("trigger kept: %t", kept)
			}
		})
	}
}
