package status

import (
	"context"
	"fmt"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/flinkrest"
	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/observe"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/plan"
	"kubectl-flink/pkg/internal/workload"
)

// Subject is what the answers about a job's checkpoints, exceptions and snapshots share. Their JSON is a contract with scripts.
type Subject struct {
	workload.Ref
	JobID    string             `json:"jobId,omitempty"`
	JobState flinkrest.JobState `json:"jobState,omitempty"`
	// Note says why there is nothing to show, or why what is shown is not current.
	Note string `json:"note,omitempty"`
	// Cause is that of the job's verdict.
	Cause *outcome.Cause `json:"cause,omitempty"`
	Next  []string       `json:"next,omitempty"`
	// Unproven lists what could not be looked at.
	Unproven []string `json:"unproven,omitempty"`
}

// ask takes one look at a job, and answers a question about it.
func ask[T any](ctx context.Context, r Reader, ref workload.Ref, question func(observe.Sighting) (T, error)) (answer T, err error) {
	missing := r.glance(ctx, ref, observe.WithFlink, func(job observe.Sighting) {
		r.Review(ctx, job.Observation)
		answer, err = question(job)
	})
	return answer, kube.ExplainIn(ctx, lo.CoalesceOrEmpty(ctx.Err(), missing, err))
}

func subjectOf(seen *health.Observation) Subject {
	if !plan.Base(seen).HasJob() {
		return Subject{
			Ref: seen.Ref, Note: seen.Ref.Name + " is a session cluster, and has no job of its own. Name one of its session jobs.",
			Next: []string{workload.CommandLine("kubectl", "flink", "status", "-n", seen.Ref.Namespace)},
		}
	}
	return Subject{Ref: seen.Ref, JobID: seen.JobID(), JobState: seen.JobState()}
}

// runOf is the subject of a question that only Flink can answer. Where Flink has no run of the job to ask about, either
// the note says why, or the error says that Flink is out of reach.
func runOf(seen *health.Observation, verb string) (s Subject, askable bool, err error) {
	s = subjectOf(seen)
	verdict, name := s.judge(seen, verb), s.Name
	switch {
	case s.Note != "":
	case seen.Control.SparesCache:
		s.Note = "The operator is upgrading " + name + ", and a question to Flink could mislead it. Try again in a moment."
	case seen.Flink.Job != nil:
		if seen.Down() && seen.Flink.Job.State.Ended() {
			s.Note = name + " is suspended. This is its last run."
		}
		return s, true, nil
	case seen.Down(), verdict.Health == health.Finished:
		s.Note = fmt.Sprintf("%s is %s, and Flink no longer has its %s.", name, lo.Ternary(seen.Down(), health.Suspended, health.Finished), verb)
	case seen.Flink.Answered:
		s.Note = "Flink's JobManager runs, but does not have the job " + name + "."
	default:
		err = seen.Flink.Err
	}
	return s, false, err
}

// judge takes the cause and the next commands from the job's verdict, less the command that is running.
func (s *Subject) judge(seen *health.Observation, verb string) health.Verdict {
	verdict := health.Judge(seen)
	s.Cause, s.Next = verdict.Cause, lo.Union(lo.Without(verdict.Next, s.Command(verb)), s.Next)
	return verdict
}

// outOfReach ends a command that got no answer from Flink, with what is known of the reason.
func (s Subject) outOfReach(what string, reason error) error {
	message := fmt.Sprintf("cannot read the %s of %s: %v", what, s.Name, reason)
	if s.Cause != nil {
		message += "; " + s.Cause.Message
	}
	return outcome.Errored.Errorf(outcome.RESTUnavailable, "%s", message).Then(s.Next...).Then(s.Command("status"))
}

// podOf names a TaskManager's pod. For one that is gone, Flink's id must do, which in native mode is the pod's name.
func podOf(cluster kube.Cluster, taskManager string) string {
	if pods := cluster.HostsOf(taskManager); len(pods) > 0 {
		return pods[0].Name
	}
	return taskManager
}
