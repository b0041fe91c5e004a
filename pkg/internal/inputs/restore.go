package inputs

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/plan"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/run"
)

// restoration is what a rollback is to do with one input: write wanted over live, or leave it for a reason, or nothing.
type restoration struct {
	live, wanted *unstructured.Unstructured
	// stored means that wanted is from a copy in the cluster.
	stored bool
	// obstacle is why the input stays as it is, and code the cause should that leave the rollback nothing to do.
	obstacle string
	code     outcome.Code
}

// examine finds out how an input gets back to a version, and changes nothing. Present is the version that the job has on record.
func (k *Keeper) examine(ctx context.Context, name, digest, present string) (r restoration, err error) {
	if r.live, err = k.liveInput(ctx, name); err == nil && kube.ContentDigest(r.live) != digest {
		err = k.findCopy(ctx, &r, name, digest)
	}
	live := kube.ContentDigest(r.live)
	switch {
	case apierrors.IsForbidden(err) && present == digest && len(k.Record.Written[name]) == 0, live == digest:
		return restoration{}, nil
	case apierrors.IsForbidden(err):
		return restoration{obstacle: "you may not read it", code: outcome.Forbidden}, nil
	case err != nil, r.live != nil && r.wanted != nil && kube.SameData(r.live, r.wanted):
		return r, err
	case r.live != nil && present == digest && k.Record.ChangedByOthers(name, live):
		// Such as a password that was rotated.
		return restoration{obstacle: "someone else has changed it, and no release since that revision has"}, nil
	case r.wanted == nil:
		return restoration{obstacle: "there is no copy of it as it was", code: outcome.NoRevision}, nil
	case r.live != nil && !k.Options.IgnoreOwner && plan.Reconciler(r.live) != "":
		return restoration{obstacle: "it belongs to " + plan.Reconciler(r.live) + "; --ignore-owner writes it all the same", code: outcome.OwnedElsewhere}, nil
	}
	_, err = k.Client.SetData(ctx, r.live, r.wanted, kube.DryRun)
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered && !run.Passing(err) {
		return restoration{obstacle: refusalOf(err), code: outcome.Forbidden}, nil
	}
	return r, err
}

func (k *Keeper) findCopy(ctx context.Context, r *restoration, name, digest string) (err error) {
	if k.Store != nil {
		r.wanted, err = k.Store.Copy(ctx, name, digest)
	}
	r.stored = r.wanted != nil
	if replaced := k.replaced[digest]; replaced != nil && !r.stored {
		r.wanted, err = &unstructured.Unstructured{Object: kube.Declared(replaced)}, nil
	}
	if r.wanted != nil {
		redact.Remember(r.wanted.Object)
	}
	return err
}

// Check says what a rollback will do to the inputs, and takes those that cannot go back out of the operation.
// That fails no rollback that has anything else to do: the job may be down.
func (k *Keeper) Check(ctx context.Context, _ *run.Job) error {
	op := k.Op
	var refusal error
	going := false
	k.copied = nil
	for _, name := range slices.Sorted(maps.Keys(op.Inputs)) {
		r, err := k.examine(ctx, name, op.Inputs[name], k.Record.PresentInputs()[name])
		if err != nil {
			return err
		}
		if k.leaves(name, r) && r.code != "" {
			refusal = outcome.Refused.Errorf(r.code, "that revision differs only in %s, which cannot go back: %s", name, r.obstacle).Then(k.Ref.Command("history"))
		}
		if r.wanted == nil || r.live != nil && kube.SameData(r.live, r.wanted) {
			continue
		}
		k.warnOfUsers(ctx, name, k.Ref)
		if going = true; r.stored {
			k.copied = append(k.copied, name)
		}
		switch live := kube.ContentDigest(r.live); {
		case r.live == nil:
		case k.Record.ChangedByOthers(name, live):
			k.Warn("someone else has changed %s; that version is kept with revision %d", name, k.Record.CurrentNumber())
		default:
			// The journal that accounts for it is about to be replaced.
			k.Record.Written.Add(name, live)
		}
	}
	current := k.Record.Current()
	sameSpec := op.From != nil && len(plan.Diff(op.From, op.To)) == 0
	if !going && sameSpec && current != nil && current.Proven() && k.Record.Operation == nil && !k.Options.Rewind {
		return refusal
	}
	return nil
}

// leaves reports whether an input stays as it is, and then sees to it that the new revision does not claim otherwise.
func (k *Keeper) leaves(name string, r restoration) bool {
	if r.obstacle != "" {
		k.Warn("%s does not go back: %s", name, r.obstacle)
		delete(k.Op.Inputs, name)
	}
	return r.obstacle != ""
}

// restore gives the inputs the versions in the journal.
func (k *Keeper) restore(ctx context.Context) error {
	op := k.Op
	for _, name := range slices.Sorted(maps.Keys(op.Inputs)) {
		r, err := k.examine(ctx, name, op.Inputs[name], k.Record.Current().Inputs[name])
		if err != nil {
			return err
		}
		if k.leaves(name, r) || r.wanted == nil {
			continue
		}
		if err := k.setAside(ctx, r.live, op.Inputs[name]); err != nil {
			return err
		}
		differs := r.live == nil || !kube.SameData(r.live, r.wanted)
		if differs && r.live != nil {
			k.onRefusal(name, func(ctx context.Context) error { return k.setInput(ctx, r.live) })
		}
		written, err := k.Client.SetData(ctx, r.live, r.wanted, kube.ForReal)
		if err != nil {
			return err
		}
		// An object that was created again has another digest for the same data.
		if op.Inputs[name] = kube.ContentDigest(written); differs {
			k.restored = append(k.restored, name)
		}
	}
	return nil
}

func (k *Keeper) setInput(ctx context.Context, wanted *unstructured.Unstructured) error {
	live, err := k.liveInput(ctx, kube.InputName(wanted))
	if err == nil && live != nil {
		_, err = k.Client.SetData(ctx, live, wanted, kube.ForReal)
	}
	return err
}
