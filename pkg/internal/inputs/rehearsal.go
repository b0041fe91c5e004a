package inputs

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/probe"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/workload"
)

// StandIns names, by Kind/name, the objects that have the operation's inputs while the real ones do not: a rollback's
// copies, or those made for a check. Discard removes the latter, also after an error.
func (k *Keeper) StandIns(ctx context.Context) (names map[string]string, discard func(), err error) {
	names, discard, err = probe.StandIn(ctx, k.Client, k.Ref.Name, slices.Collect(maps.Values(k.unwritten)))
	return lo.Assign(names, record.CopyNames(k.Ref, lo.PickByKeys(k.Op.Inputs, k.copied))), discard, err
}

// MaskSecrets has the values of a manifest's Secrets hidden in all output, since its main() may print one under any name.
func (k *Keeper) MaskSecrets(ctx context.Context, manifest *workload.Resource) {
	for _, name := range manifest.Inputs() {
		if resource, _ := kube.SplitInput(name); resource != kube.Secrets {
			continue
		}
		if live, _ := k.liveInput(ctx, name); live != nil { // The inspector itself masks what it can tell by its name.
			redact.Remember(live.Object)
		}
	}
}

// AsRunning reports whether the operation's inputs are known to be as the job's present cluster found them.
func (k *Keeper) AsRunning(ctx context.Context) bool {
	if len(k.unwritten)+len(k.copied) > 0 {
		return false
	}
	recorded, cluster := lo.FromPtr(k.Record.Current()).Inputs, k.Cluster.JobManagerDeployment()
	return lo.EveryBy(k.Op.To.Inputs(), func(name string) bool {
		switch live, err := k.liveInput(ctx, name); {
		case err != nil || live == nil:
			return false
		case recorded[name] != "":
			return recorded[name] == kube.ContentDigest(live)
		default:
			return cluster != nil && !lastWrite(live).After(cluster.CreationTimestamp.Time)
		}
	})
}

func lastWrite(object metav1.Object) time.Time {
	times := lo.Map(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry, _ int) time.Time { return lo.FromPtr(entry.Time).Time })
	return lo.Latest(append(times, object.GetCreationTimestamp().Time)...)
}
