// Package inputs keeps the ConfigMaps and Secrets that came with a job's manifest in step with its revisions.
package inputs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubectl-flink/pkg/internal/driver"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/workload"
)

// Keeper looks after the inputs of one job, for one command.
type Keeper struct {
	*run.Job
	// replaced holds, by digest, what was overwritten. It serves a rollback in the same command where no copy can be stored.
	replaced map[string]*unstructured.Unstructured
	// undo puts back what was written for an operation that may yet come to nothing.
	undo map[string]func(context.Context) error
	// copied names the inputs that a rollback is to bring back from a stored copy, and restored those that it has.
	copied, restored []string
	// unwritten holds, by Kind/name, the inputs that a dry run would have changed.
	unwritten map[string]*unstructured.Unstructured
}

// NewKeeper has done nothing yet.
func NewKeeper(j *run.Job) *Keeper {
	return &Keeper{
		Job: j, replaced: map[string]*unstructured.Unstructured{}, unwritten: map[string]*unstructured.Unstructured{},
		undo: map[string]func(context.Context) error{},
	}
}

func (k *Keeper) onRefusal(name string, undo func(context.Context) error) {
	if k.undo[name] == nil {
		k.undo[name] = undo
	}
}

// Step comes before all others. After the stop would be too late, since the rest may be left to the operator.
func (k *Keeper) Step() run.Step {
	applies := func(j *run.Job) bool { return len(j.Op.Inputs)+len(j.Record.Written) > 0 }
	return run.Step{ID: record.StepInputs, Title: "inputs", Quiet: true, Applies: applies, Advance: func(ctx context.Context, j *run.Job) (driver.Progress, error) {
		if j.Op.Verb == record.Rollback {
			if err := k.restore(ctx); err != nil {
				return driver.Progress{}, err
			}
		}
		if err := k.note(ctx); err != nil || len(k.restored) == 0 {
			return driver.Progress{Done: true}, err
		}
		return driver.Done("%s put back", strings.Join(k.restored, ", ")), nil
	}}
}

func (k *Keeper) liveInput(ctx context.Context, input string) (*unstructured.Unstructured, error) {
	resource, name := kube.SplitInput(input)
	return k.Client.Get(ctx, resource, k.Ref.Namespace, name)
}

// note keeps a copy of what the job is about to start with. That includes what an earlier command wrote and started nothing with.
func (k *Keeper) note(ctx context.Context) error {
	op := k.Op
	for _, name := range op.To.Inputs() {
		digest := op.Inputs[name]
		if digest == "" && (len(k.Record.Written[name]) == 0 || !op.StartsRun()) {
			continue
		}
		live, err := k.liveInput(ctx, name)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if digest == "" && k.Record.Written.Has(name, kube.ContentDigest(live)) {
			digest = kube.ContentDigest(live)
			op.Inputs = lo.Assign(op.Inputs, record.Inputs{name: digest})
		}
		if live != nil && digest == kube.ContentDigest(live) {
			if err := k.keepCopy(ctx, live); err != nil {
				return err
			}
		}
	}
	return nil
}

// setAside keeps the live version of an input that is about to be overwritten, and saves the record.
func (k *Keeper) setAside(ctx context.Context, live *unstructured.Unstructured, next string) error {
	if live == nil || k.Record.Current() == nil {
		return nil
	}
	name, digest := kube.InputName(live), kube.ContentDigest(live)
	k.replaced[digest] = live
	k.Record.Driver = k.Driver
	if k.Record.Replacing(name, digest, next); k.Record.Needs(name, digest) {
		if err := k.keepCopy(ctx, live); err != nil {
			return err
		}
	}
	return k.saveAhead(ctx)
}

// saveAhead saves the record before a write, unless that would put an operation into the journal that is never in it.
func (k *Keeper) saveAhead(ctx context.Context) error {
	if op := k.Record.Operation; op != nil && !op.Does(record.Changes) {
		return nil
	}
	return k.Save(ctx)
}

// keepCopy only warns where a copy is not allowed, since the release itself can do without.
func (k *Keeper) keepCopy(ctx context.Context, input *unstructured.Unstructured) error {
	name, digest := kube.InputName(input), kube.ContentDigest(input)
	listed := k.Record.Copies.Has(name, digest)
	if listed && k.Store != nil {
		if kept, err := k.Store.Copy(ctx, name, digest); kept != nil || run.Passing(err) {
			return err
		}
	}
	k.Record.Copies.Add(name, digest)
	if err := k.saveAhead(ctx); err != nil || k.Store == nil {
		return err
	}
	err := k.Store.KeepCopy(ctx, input)
	if _, answered := errors.AsType[*apierrors.StatusError](err); !answered || run.Passing(err) {
		return err
	}
	if !listed {
		k.Record.Copies.Remove(name, digest)
	}
	k.Warn("no copy of %s is kept, so a later rollback cannot bring it back: %s", name, refusalOf(err))
	return nil
}

// refusalOf says why the server refused a write, without its own words, which may quote a Secret.
func refusalOf(err error) string {
	if apierrors.IsForbidden(err) {
		return "you lack the right, or a quota or a policy forbids it"
	}
	return "the server answers " + string(apierrors.ReasonForError(err))
}

// Settle ends an operation's work on the inputs. A job that goes on as it was must find them as they were.
func (k *Keeper) Settle(ctx context.Context, failure error) {
	undo := k.undo
	k.undo, k.copied = map[string]func(context.Context) error{}, nil
	if k.Result.DryRun || k.Observation == nil || failure == nil && k.Op.Does(record.Deletes) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), run.AbortBudget)
	defer cancel()
	dropped := k.Op != nil && k.Op.Does(record.Changes) && k.Op.Revision == 0 && k.Record.Operation == nil
	if failure != nil && (dropped || !k.Result.PastCheck) {
		for _, name := range slices.Sorted(maps.Keys(undo)) {
			if err := run.Retry(ctx, func() error { return undo[name](ctx) }); err != nil {
				k.Warn("%s could not be put back as it was", name)
			}
		}
	} else if failure != nil {
		return
	}
	if failure == nil || len(undo) > 0 {
		k.dropSpareCopies(ctx)
	}
}

// dropSpareCopies removes the copies that no revision needs. What it cannot do stays on record for the next command.
func (k *Keeper) dropSpareCopies(ctx context.Context) {
	current, changed := k.Record.Current(), false
	if current == nil {
		return
	}
	for name, digests := range k.Record.Written {
		live, err := k.liveInput(ctx, name)
		for _, digest := range digests {
			if err == nil && (digest != kube.ContentDigest(live) || digest == current.Inputs[name]) {
				k.Record.Written.Remove(name, digest)
				changed = true
			}
		}
	}
	for name, digests := range k.Record.Copies {
		for _, digest := range digests {
			if k.Store != nil && !k.Record.Needs(name, digest) && k.Store.DropCopy(ctx, name, digest) == nil {
				k.Record.Copies.Remove(name, digest)
				changed = true
			}
		}
	}
	if changed {
		_ = k.Save(ctx) // Both lists may name more than there is.
	}
}

// Purge removes the copies, and then the record that lists them.
func (k *Keeper) Purge(ctx context.Context) error {
	for _, resource := range []kube.Resource{kube.ConfigMaps, kube.Secrets} {
		err := k.Store.DropCopies(ctx, resource)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		for name, digests := range k.Record.Copies {
			if kind, _ := kube.SplitInput(name); err == nil || kind != resource {
				continue
			}
			for _, digest := range digests {
				if k.Store.DropCopy(ctx, name, digest) != nil {
					k.Warn("you may not remove %s, which is a copy of %s", record.CopyName(k.Ref, name, digest), name)
				}
			}
		}
	}
	return k.Store.Purge(ctx)
}

// warnOfUsers names the jobs that get a change of an input without being restarted for it. Jobs that cannot be listed go unnamed.
func (k *Keeper) warnOfUsers(ctx context.Context, input string, restarted ...workload.Ref) {
	users, _ := kube.Shared(ctx, "users of inputs in "+k.Ref.Namespace, func() (map[string][]workload.Ref, error) {
		users := map[string][]workload.Ref{}
		jobs, _ := k.Trial().Survey(ctx, k.Ref.Namespace, "")
		for _, job := range jobs {
			if job.Resource != nil {
				for _, name := range job.Resource.Inputs() {
					users[name] = append(users[name], job.Ref)
				}
			}
		}
		return users, nil
	})
	names := lo.Map(lo.Without(users[input], restarted...), func(user workload.Ref, _ int) string { return user.Name })
	if len(names) > 0 {
		k.Warn("%s is also used by %s, whose mounted files change with it, and whose variables do at the next restart", input, strings.Join(names, ", "))
	}
}
