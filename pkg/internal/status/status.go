// Package status is the read side: it says how jobs are, and changes nothing.
package status

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/observe"
	"kubectl-flink/pkg/internal/plan"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/revision"
	"kubectl-flink/pkg/internal/workload"
)

const (
	reviewAtOnce = 16
	// A watch asks Flink about one job this often.
	watchPoll = time.Second
)

// Reader answers the questions of one command.
type Reader struct{ observe.Source }

// List gives the status of the jobs of a query, before Arrange.
func (r Reader) List(ctx context.Context, q Query) ([]Status, error) { return r.list(ctx, q, nil) }

// list keeps the contacts of a small table for its next round, if it is given a map for them. Each has the job's latest sample.
func (r Reader) list(ctx context.Context, q Query, kept map[workload.Ref]*contact) ([]Status, error) {
	jobs, err := r.survey(ctx, q)
	if err != nil {
		return nil, err
	}
	before, few := maps.Clone(kept), len(jobs) <= AskAllUpTo
	clear(kept)
	statuses, lanes := make([]Status, len(jobs)), newLanes()
	var asking, reviewing errgroup.Group
	reviewing.SetLimit(reviewAtOnce)
	for i, job := range jobs {
		if !few && job.Managed && !q.needsFlink() {
			reviewing.Go(func() error {
				r.Review(ctx, job.Observation)
				statuses[i] = describeSkipped(job.Observation)
				return ctx.Err()
			})
			continue
		}
		known, keep := cmp.Or(before[job.Ref], &contact{Observer: job.Observer}), few && kept != nil
		if delete(before, job.Ref); keep {
			kept[job.Ref] = known
		}
		jobs[i] = observe.Sighting{} // What Flink says of a job is let go with its description.
		asking.Go(func() error {
			if statuses[i], _ = r.ask(ctx, lanes, known, func() *health.Observation { return job.Observation }); !keep {
				known.Close()
			}
			return ctx.Err()
		})
	}
	for _, gone := range before {
		gone.Close()
	}
	return statuses, cmp.Or(asking.Wait(), reviewing.Wait())
}

// Select names the jobs whose labels match.
func (r Reader) Select(ctx context.Context, namespace, labelSelector string) ([]workload.Ref, error) {
	jobs, err := r.Survey(ctx, namespace, labelSelector)
	return lo.Map(jobs, func(job observe.Sighting, _ int) workload.Ref { return job.Ref }), kube.ExplainIn(ctx, err)
}

// Observe takes one look at a job.
func (r Reader) Observe(ctx context.Context, ref workload.Ref) (seen *health.Observation, err error) {
	err = r.glance(ctx, ref, observe.WithFlink, func(job observe.Sighting) { seen = job.Observation })
	return seen, kube.ExplainIn(ctx, err)
}

// Status gives one job in depth.
func (r Reader) Status(ctx context.Context, ref workload.Ref) (status Status, err error) {
	err = r.glance(ctx, ref, observe.WithFlink, func(job observe.Sighting) { status = r.describeInDepth(ctx, job) })
	return status, kube.ExplainIn(ctx, err)
}

func (r Reader) glance(ctx context.Context, ref workload.Ref, depth observe.Depth, use func(observe.Sighting)) error {
	where, err := r.find(ctx, ref, false)
	if err != nil {
		return err
	}
	observer, err := r.Snapshot(ctx, where)
	if err != nil {
		return err
	}
	defer observer.Close()
	seen, err := observer.Look(ctx, depth)
	if err != nil {
		return err
	}
	if plan.Base(seen) == nil {
		return cmp.Or(observer.Denied(), r.Missing(ctx, where))
	}
	use(observe.Sighting{Observation: seen, Observer: observer})
	return nil
}

func (r Reader) find(ctx context.Context, ref workload.Ref, orDeleted bool) (observe.Location, error) {
	where, err := r.Locate(ctx, ref)
	if err == nil && !where.Exists && (!orDeleted || !where.Recorded) {
		err = r.Missing(ctx, where)
	}
	return where, err
}

// Unrecorded is the live spec of a job whose last release someone else has made, and that is not on record yet. Otherwise it is nil.
func (r Reader) Unrecorded(ctx context.Context, ref workload.Ref) (live *workload.Resource) {
	// A history outlives its job, so a job that cannot be seen is no error.
	_ = r.glance(ctx, ref, observe.ObjectsOnly, func(job observe.Sighting) {
		if revision.Unrecorded(job.Observation) {
			live = plan.Portable(job.Resource)
		}
	})
	return live
}

// History reads a job's record, which outlives the job.
func (r Reader) History(ctx context.Context, ref workload.Ref) (history *record.Record, err error) {
	where, err := r.find(ctx, ref, true)
	if err == nil {
		history, err = record.NewStore(r.Client, where.Ref).Load(ctx)
	}
	return history, kube.ExplainIn(ctx, err)
}

// Follow shows one job, or none once it is gone, each time that something changes, until ctx ends.
func (r Reader) Follow(ctx context.Context, ref workload.Ref, show func([]Status)) error {
	where, err := r.find(ctx, ref, false)
	if err != nil {
		return kube.ExplainIn(ctx, err)
	}
	observer, err := r.Watch(ctx, where, true)
	if err != nil {
		return kube.ExplainIn(ctx, err)
	}
	defer observer.Close()
	var rates trend
	return repeat(ctx, show, func(int) { observer.Pause(ctx, watchPoll) }, func() ([]Status, error) {
		seen, err := observer.Look(ctx, observe.WithFlink)
		if err != nil || plan.Base(seen) == nil {
			return nil, err
		}
		status := r.describeInDepth(ctx, observe.Sighting{Observation: seen, Observer: observer})
		status.Trend = rates.add(seen.Flink.Flow)
		return []Status{status}, nil
	})
}

// FollowAll does the same with what List gives.
func (r Reader) FollowAll(ctx context.Context, q Query, show func([]Status)) error {
	r, _, err := r.watching(ctx, q.Namespace)
	if err != nil {
		return kube.ExplainIn(ctx, err)
	}
	kept := map[workload.Ref]*contact{}
	pause := func(jobs int) { _ = kube.Pause(ctx, pauseAmong(lo.Ternary(q.needsFlink(), jobs, 0))) }
	return repeat(ctx, show, pause, func() ([]Status, error) { return r.list(ctx, q, kept) })
}

// watching is a reader whose surveys read a mirror.
func (r Reader) watching(ctx context.Context, namespace string) (Reader, *kube.Mirror, error) {
	mirror, err := r.Client.Watch(ctx, kube.Scope{Namespace: namespace, Records: true, Brief: true})
	r.Shared = map[string]*kube.Mirror{namespace: mirror}
	return r, mirror, err
}

func repeat(ctx context.Context, show func([]Status), pause func(jobs int), look func() ([]Status, error)) error {
	var shown []Status
	for first := true; ctx.Err() == nil; pause(len(shown)) {
		switch statuses, err := look(); {
		case kube.Transient(err) || ctx.Err() != nil:
		case err != nil:
			return kube.ExplainIn(ctx, err)
		case first || !reflect.DeepEqual(statuses, shown):
			show(statuses)
			shown, first = statuses, false
		}
	}
	return nil
}
