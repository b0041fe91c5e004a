package preflight

import (
	"cmp"
	"context"
	"fmt"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/probe"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/render"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/state"
)

// takesOtherState reports whether the job is to start from a state that its present release need not have written.
func (r *rehearsal) takesOtherState() bool {
	return !r.Op.State.Empty() && (r.Op.Stop == record.Discard || r.Options.From != "")
}

// ownState is the newest snapshot of the present release, or "".
func (r *rehearsal) ownState() string {
	return cmp.Or(r.NewestState().Path, r.Evidence().Left.Path)
}

// stateToFit is what the release starts from or, where the stop is yet to bring that, the snapshot most like it.
func (r *rehearsal) stateToFit() string {
	if !restores(r.Op) {
		return ""
	}
	return cmp.Or(r.Op.State.Path, r.ownState())
}

func (r *rehearsal) restore(graph *inspector.Graph, snapshot inspector.Description) state.Restore {
	return state.Restore{
		Graph: graph, Snapshot: snapshot, ViaSavepoint: r.Op.Stop == record.WithSavepoint, FromHA: r.Op.State.HA,
		Tuned: r.Control.Tuned, Reactive: r.SettingsFor(r.Op.To).Reactive(),
	}
}

// judgeGraph refuses a job that could not load its state, or would lack slots.
func (r *rehearsal) judgeGraph(ctx context.Context, next *probe.Started) error {
	restore := r.restore(next.Graph, r.snapshot(ctx, next))
	fit := state.Compare(restore)
	var excuse string
	// A job that is down does not wait for mere names.
	if fit.Refusal(r.Options.AllowStateLoss) != nil || !fit.IsWhole() && (r.Up() || r.Options.Check) {
		restore.Former, excuse = r.formerGraph(restore.Snapshot)
		fit = state.Compare(restore)
	}
	if !restores(r.Op) || restore.Snapshot.Path != "" {
		r.Result.Operators, r.Result.ComparedWith = fit.Operators, restore.Snapshot.Path
	}
	refusal := fit.Refusal(r.Options.AllowStateLoss)
	if untuned := restore; refusal == nil && restore.Tuned {
		untuned.Tuned = false
		refusal, excuse = state.Compare(untuned).Refusal(r.Options.AllowStateLoss), "the autoscaler may set another parallelism"
	}
	switch {
	case refusal != nil && excuse == "":
		if r.Options.From != "" && len(fit.Dropped()) > 0 {
			refusal.Message = fmt.Sprintf("%s may be another job's state: %s", r.Options.From, refusal.Message)
		}
		return refusal
	case refusal != nil:
		r.unclear("in the rehearsal, %s. But %s", refusal.Message, excuse)
	case next.Graph.Batch && lo.SomeBy(restore.Snapshot.Operators, func(o inspector.Operator) bool { return o.Bytes > 0 }):
		r.unclear("the first job that main() builds is a batch job, which takes none of the state in %s", restore.Snapshot.Path)
	case len(fit.Dropped()) > 0:
		r.Warn("the new job drops the state of %s, for which it has no operator", state.Named(fit.Dropped()))
	}
	r.doubtAnonymous(ctx, fit.Anonymous())
	return r.checkSlots(next.Graph)
}

// snapshot is empty where the job starts without state, or where nothing can be known of it.
func (r *rehearsal) snapshot(ctx context.Context, next *probe.Started) inspector.Description {
	path, described := r.stateToFit(), next.State
	if path == "" {
		if restores(r.Op) && !next.Graph.Batch {
			r.unclear("the new job was not compared with the state, since no checkpoint or savepoint of %s is known", r.Ref.Name)
		}
		return inspector.Description{}
	}
	if described.Error != "" {
		// Another pod may see more: it borrows the job's volumes, and has the old credentials.
		answer, _ := run.Inspect(ctx, r.Job, inspector.Request{DescribeLatest: []string{path}})
		if described = lo.FirstOr(answer.DescribeLatest, described); described.Error != "" {
			r.unclear("the new job was not compared with the state, since %s could not be read: %s", path, described.Error)
			return inspector.Description{}
		}
		if !next.StateHidden {
			r.unclear("the new release could not read %s, which the present one can: %s", path, next.State.Error)
		}
	}
	return described
}

// formerGraph is that of the present release. The excuse says why a rehearsal's graph cannot be trusted, or is "".
func (r *rehearsal) formerGraph(snapshot inspector.Description) (former *inspector.Graph, excuse string) {
	control, err := r.control()
	switch {
	case err != nil:
		return nil, fmt.Sprintf("the present release could not be tried in the same way: %v", err)
	case control == nil:
		return nil, ""
	case control.Graph == nil:
		return nil, "the present release builds no job in a rehearsal"
	case r.takesOtherState():
		snapshot = control.State
	}
	if !state.Compare(r.restore(control.Graph, snapshot)).IsWhole() {
		excuse = "the present release does not fit its own state in a rehearsal either"
	}
	return control.Graph, excuse
}

// doubtAnonymous finds the operators that take over keyed state by chance, as after a small change of a SQL query.
func (r *rehearsal) doubtAnonymous(ctx context.Context, operators []state.Operator) {
	if len(operators) == 0 || r.REST == nil || r.Flink.Job == nil || r.takesOtherState() {
		return
	}
	running, err := r.REST.Plan(ctx, r.Flink.Job.ID)
	if changed := lo.Reject(operators, func(o state.Operator, _ int) bool { return o.IsIn(running) }); err == nil && running != "" && len(changed) > 0 {
		r.unclear("operator %s has changed and has no uid, so it gets the state of whatever had its place. If that has another type, the job fails once it runs",
			state.Named(changed))
	}
}

func (r *rehearsal) checkSlots(graph *inspector.Graph) error {
	to, warm := r.Op.To, r.Op.Does(record.Overlaps)
	settings := r.SettingsFor(to)
	needed, groups := graph.Slots()
	has := render.Slots(to, r.defaults(to), warm)
	// The adaptive scheduler makes do with less.
	if has == 0 || needed <= has || graph.Batch || settings.Adaptive() || settings.Reactive() || r.Control.Tuned {
		return nil
	}
	return outcome.Refused.Errorf(outcome.Unsupported, "the job needs %s for its %s, and a %s cluster cannot grow beyond its %s: raise %s%s",
		health.Count(needed, "slot"), health.Count(groups, "slot sharing group"), lo.Ternary(warm, "warm", "standalone"), health.Count(has, "slot"),
		flinkconf.TaskSlots[0], lo.Ternary(warm && !to.IsStandalone(), ", or use --strategy=guarded", ""))
}

// checkWidth refuses to have a running job rescaled beyond what its state allows. No graph is built for that.
func checkWidth(ctx context.Context, j *run.Job) error {
	vertices, err := j.REST.Vertices(ctx, j.Flink.Job.ID)
	wanted := j.Op.To.Config().Overrides()
	for _, vertex := range vertices {
		if vertex.MaxParallelism > 0 && wanted[vertex.ID] > vertex.MaxParallelism {
			return outcome.Refused.Errorf(outcome.StateMismatch, "%s", state.TooWide(fmt.Sprintf("%q", vertex.Name), wanted[vertex.ID], vertex.MaxParallelism))
		}
	}
	return err
}
