package inputs

import (
	"context"
	"slices"
	"strings"
	"sync"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/manifest"
	"kubectl-flink/pkg/internal/observe"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/plan"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/revision"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/workload"
)

// Shipment is the objects in a command's files that are not jobs, on their way into a cluster.
type Shipment struct {
	// Tried lists each object as it is, and as it would be.
	Tried []*kube.Application
	jobs  []*workload.Resource
	// mu guards the objects while the jobs take their turns.
	mu      sync.Mutex
	objects []*object
}

type object struct {
	*kube.Application
	// users are the jobs in the files that have it as an input.
	users   []workload.Ref
	applied bool
	// undoneBy is the job whose rollback has put it back since.
	undoneBy string
}

func (o *object) usedBy(job workload.Ref) bool { return slices.Contains(o.users, job) }

func (o *object) apply(ctx context.Context, c run.Command, job workload.Ref) error {
	if err := c.Client.Apply(ctx, o.Application); err != nil {
		return err
	}
	o.applied = true
	c.Reporter.StepEnded(job, "apply", o.String(), 0, false)
	return nil
}

// Pack has the server try the objects.
func Pack(ctx context.Context, c run.Command, bundle *manifest.Bundle, namespace string) (*Shipment, error) {
	tried, err := c.Client.TryApply(ctx, bundle.Others, namespace, c.Options.ForceConflicts)
	if err != nil {
		return nil, err
	}
	users := map[string][]workload.Ref{}
	for _, job := range bundle.Resources {
		for _, name := range job.Inputs() {
			key := job.GetNamespace() + "/" + name
			users[key] = append(users[key], job.Ref())
		}
	}
	s := &Shipment{Tried: tried, jobs: bundle.Resources}
	for _, each := range tried {
		if each.Before != nil && each.Changes() && !c.Options.IgnoreOwner && plan.Reconciler(each.Before) != "" {
			return nil, outcome.Refused.Errorf(outcome.OwnedElsewhere, "%s belongs to %s, which would undo this change; --ignore-owner writes it all the same",
				each, plan.Reconciler(each.Before))
		}
		s.objects = append(s.objects, &object{Application: each, users: users[each.After.GetNamespace()+"/"+each.String()]})
	}
	return s, nil
}

// Prepare does what cannot wait for each job's turn. An input that several jobs share is overwritten in the turn
// of the first, so all keep their copy now. And a Lease needs its namespace.
func (s *Shipment) Prepare(ctx context.Context, c run.Command, subject func(*workload.Resource) run.Subject) error {
	for _, job := range s.jobs {
		shared := slices.DeleteFunc(slices.Clone(s.objects), func(o *object) bool {
			return len(o.users) < 2 || !o.usedBy(job.Ref()) || o.Before == nil || !o.Changes()
		})
		if len(shared) == 0 {
			continue
		}
		result := c.Do(ctx, subject(job), func(ctx context.Context, j *run.Job) error {
			return run.Retry(ctx, func() error { return NewKeeper(j).setAsideShared(ctx, shared) })
		})
		if err := result.Err(); err != nil {
			return err
		}
	}
	for _, o := range s.objects {
		if o.Changes() && (len(s.jobs) == 0 || o.After.GetKind() == "Namespace") {
			ref := workload.Wrap(o.After).Ref()
			if len(s.jobs) > 0 {
				ref = s.jobs[0].Ref()
			}
			if err := o.apply(ctx, c, ref); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *Keeper) setAsideShared(ctx context.Context, shared []*object) error {
	if err := k.Observe(ctx, observe.FromSource); err != nil {
		return err
	}
	run.ReviewJournal(k.Job)
	revision.NoteLive(&k.Work)
	for _, input := range shared {
		if err := k.setAside(ctx, input.Before, kube.ContentDigest(input.After)); err != nil {
			return err
		}
	}
	return nil
}

// Coming lists what a dry run must take as given, since the real run creates it first.
func (s *Shipment) Coming(namespace string) map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	coming := map[string]bool{}
	for _, o := range s.objects {
		if at := o.After.GetNamespace(); at == "" || at == namespace {
			coming[o.String()] = true
		}
	}
	for _, job := range s.jobs {
		if !job.HasJob() && job.GetNamespace() == namespace {
			coming[job.GetKind()+"/"+job.GetName()] = true
		}
	}
	return coming
}

// Deliver applies, under a job's Lease, its inputs and what is no job's input. That comes after a trial of the checks,
// and before the rehearsal, which needs them.
func (k *Keeper) Deliver(ctx context.Context, s *Shipment) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.objects {
		var err error
		switch {
		case o.usedBy(k.Ref):
			err = k.deliverInput(ctx, s, o)
		case len(o.users) == 0 && o.Changes() && !o.applied && !k.Result.DryRun:
			err = o.apply(ctx, k.Command, k.Ref)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) deliverInput(ctx context.Context, s *Shipment, input *object) error {
	if input.undoneBy != "" {
		return outcome.Refused.Errorf(outcome.ChangedByOthers, "%s is no longer as in the files: the rollback of %s has put it back", input, input.undoneBy)
	}
	if !input.applied && !k.Result.DryRun {
		// Whoever had the Lease before may have written it.
		if err := k.Client.TryAgain(ctx, input.Application); err != nil {
			return err
		}
	}
	if !input.Changes() {
		return nil
	}
	if input.Before != nil && !kube.SameData(input.Before, input.After) {
		k.warnOfUsers(ctx, input.String(), input.users...)
	}
	if k.Result.DryRun {
		if input.Before == nil || !kube.SameData(input.Before, input.After) {
			k.unwritten[input.String()] = input.After
		}
		return nil
	}
	if err := k.setAside(ctx, input.Before, kube.ContentDigest(input.After)); err != nil {
		return err
	}
	if !input.applied {
		if err := input.apply(ctx, k.Command, k.Ref); err != nil {
			return err
		}
	}
	k.Record.Written.Add(input.String(), kube.ContentDigest(input.After))
	if len(input.users) == 1 && input.Before != nil {
		k.onRefusal(input.String(), func(ctx context.Context) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			err := k.Client.Revert(ctx, input.Application)
			input.applied = err != nil
			return err
		})
	}
	return nil
}

// NoteUndone keeps the jobs that have yet to take their turn from starting with what this job's rollback has put back.
func (s *Shipment) NoteUndone(k *Keeper) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.objects {
		if o.usedBy(k.Result.Ref) && slices.Contains(k.restored, o.String()) {
			o.applied, o.undoneBy = false, k.Result.Name
		}
	}
}

// InputsOf digests the ConfigMaps and Secrets in the files that a job uses, and names those that the running job has not seen.
// Going by the record, and not by what this run changed, lets a rerun finish what a cut-off one began.
func (s *Shipment) InputsOf(job workload.Ref, running *record.Revision) (inputs record.Inputs, changed string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	inputs = record.Inputs{}
	var names []string
	for _, o := range s.objects {
		if !o.usedBy(job) {
			continue
		}
		name := o.String()
		inputs[name] = kube.ContentDigest(o.After)
		known := kube.ContentDigest(o.Before)
		if running != nil && running.Inputs[name] != "" {
			known = running.Inputs[name]
		}
		if known != inputs[name] {
			names = append(names, name)
		}
	}
	return inputs, strings.Join(names, ", ")
}

// Account makes the results true of the objects. Where every job was turned away, as a rehearsal can do only after
// they are applied, it puts them back: the old jobs' next pods would get the refused configuration.
func (s *Shipment) Account(ctx context.Context, c run.Command, results []run.Result) {
	turnedAway := len(results) > 0 && !slices.ContainsFunc(results, func(r run.Result) bool { return r.PastCheck })
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), run.AbortBudget)
	defer cancel()
	var changed []string
	for _, o := range s.objects {
		stays := o.applied && (!turnedAway || o.Before == nil || c.Client.Revert(ctx, o.Application) != nil)
		if stays || c.Options.DryRun != run.NoDryRun && o.Changes() {
			changed = append(changed, o.String())
		}
	}
	for i := range results {
		switch result, names := &results[i], strings.Join(changed, ", "); {
		case names == "", result.DryRun && result.Cause != nil:
		case result.DryRun:
			result.Outcome = outcome.Succeeded
			result.Summary += " " + names + " would be applied."
		case !result.PastCheck:
			result.Summary = "The job was not changed. " + names + " stays applied."
		case result.Cause != nil:
			result.Summary = names + " stays applied. " + result.Summary
		}
	}
}
