package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/inputs"
	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/jarfile"
	"kubectl-flink/pkg/internal/probe"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/workload"
)

// A rehearsal tries a release beside the running job. What fails counts only if the present release does better in the
// same kind of pod, since that pod is not quite the job's.
type rehearsal struct {
	*run.Job
	keeper *inputs.Keeper
	// present is nil for a job that has never worked. Control returns nil where there is no such release to try.
	present *workload.Resource
	control func() (*probe.Started, error)
	// doubts say what stays unproven, and why.
	doubts []string
}

func rehearse(ctx context.Context, j *run.Job, keeper *inputs.Keeper) error {
	r := &rehearsal{Job: j, keeper: keeper, present: presentRelease(j)}
	if err := cmp.Or(r.play(ctx), ctx.Err()); err != nil {
		return err
	}
	for _, why := range r.doubts {
		j.Warn("%s", why)
		j.Doubt("that the release is sound, before it starts: " + why)
	}
	return nil
}

func (r *rehearsal) play(ctx context.Context) error {
	j, start := r.Job, r.start(ctx)
	// A warm cluster is the rehearsal of its own pods, and neither a session job nor a suspended one brings up any.
	if start == nil && (j.Op.Does(record.Overlaps) || !j.Op.StartsCluster()) {
		return nil
	}
	j.Waiting("check", "a rehearsal of the release")
	defer j.StopClock()()
	started, err := r.try(ctx, start)
	if err != nil || started == nil {
		return err
	}
	r.control = sync.OnceValues(func() (*probe.Started, error) { return r.tryPresent(ctx, *start, started) })
	if err := r.judgeFaults(started); err != nil || started.Graph == nil {
		return err
	}
	return r.judgeGraph(ctx, started)
}

// start is what the inspector is to do. It is nil where the pods are all there is to try.
func (r *rehearsal) start(ctx context.Context) *probe.Start {
	to, reach := r.Op.To, r.scope(ctx)
	if reach == podsOnly {
		return nil
	}
	start := &probe.Start{Write: true, Main: reach == program && to.HasJob()}
	if start.Main && !r.MayRehearseMain(to) {
		start.Main = false
		r.Doubt("that main() works and fits the state: " + lo.Ternary(r.Options.RehearseMain, "the annotation "+workload.RehearseMain, "--rehearse-main") + " is false")
	}
	if start.Main {
		start.State = r.stateToFit()
	}
	return start
}

// try returns nil where the inspector was not asked, or gave no answer.
func (r *rehearsal) try(ctx context.Context, start *probe.Start) (*probe.Started, error) {
	release, err := r.release(ctx, r.Op.To, r.Drivers.Managed(r.NextDriver().Name()))
	if err != nil {
		r.unclear("the release was not rehearsed, since %v", err)
		return nil, nil
	}
	standIns, discard, err := r.keeper.StandIns(ctx)
	defer discard()
	if err != nil {
		r.unclear("the release was not rehearsed, since its new ConfigMaps and Secrets could not be given to a pod: %v", err)
		return nil, ctx.Err()
	}
	if release.Start, release.StandIns = start, standIns; start != nil {
		r.keeper.MaskSecrets(ctx, release.Manifest)
	}
	started, doubt, err := probe.Rehearse(ctx, r.Client, release)
	if doubt != "" {
		r.unclear("%s", doubt)
	}
	return started, err
}

// tryPresent does as much of the same with the present release as it takes to judge what the new one has shown.
func (r *rehearsal) tryPresent(ctx context.Context, start probe.Start, next *probe.Started) (*probe.Started, error) {
	if r.present == nil {
		return nil, nil
	}
	release, err := r.release(ctx, r.present, r.Managed)
	// A build writes the new jar over the present one, or on a machine that never had it.
	if err != nil || release.Jar != nil && (jarOf(r.present) == jarOf(r.Op.To) || !release.Jar.Exists()) {
		return nil, err
	}
	r.Waiting("check", "the same rehearsal of the present release")
	if revision := lo.Ternary(r.Up(), r.Record.Current(), r.Record.LastProven()); revision != nil {
		release.StandIns = record.CopyNames(r.Ref, lo.PickBy(revision.UsedInputs(), r.Record.Copies.Has))
	}
	start.Main = start.Main && r.MayRehearseMain(r.present)
	start.Write = slices.ContainsFunc(next.Faults, func(fault inspector.Fault) bool { return isDirectory(fault.Part) })
	start.State = lo.Ternary(r.takesOtherState(), r.ownState(), "")
	release.Start = &start
	started, doubt, err := probe.Rehearse(ctx, r.Client, release)
	if doubt != "" {
		return nil, errors.New(doubt)
	}
	return started, err
}

// release says in which pod a manifest is tried, or why in none.
func (r *rehearsal) release(ctx context.Context, manifest *workload.Resource, managed bool) (probe.Release, error) {
	release := probe.Release{Subject: probe.Subject{Manifest: manifest}, Coming: r.Coming}
	if manifest.IsSessionJob() {
		jar := jarOf(manifest)
		release.SessionJob, release.Manifest = manifest, run.HostManifest(ctx, r.Job)
		switch {
		case release.Manifest == nil:
			return release, errors.New("its session cluster is not deployed yet, or not from a manifest")
		case managed && (jar.Scheme == "file" || jar.Scheme == "local"):
			return release, errors.New("its jar is a file that only the operator has")
		case jar.User != nil || jar.RawQuery != "" || redact.HasCredentials(manifest.Object):
			return release, errors.New("its manifest may hold a credential, which a pod would show to others")
		case jar.Scheme == "file":
			source, err := jarfile.Of(manifest)
			if err != nil {
				return release, err
			}
			release.Jar = &source
		}
	}
	if managed || manifest.IsSessionJob() {
		release.Defaults, release.HasOtherDefaults = r.defaults(release.Manifest), managed && r.Defaults == nil && (!r.Managed || r.ClusterConfig == nil)
		if running := cmp.Or(r.Host, r.Resource); running != nil && !running.IsSessionJob() {
			release.PullSecrets = probe.DefaultPullSecrets(running, r.Cluster)
		}
	}
	return release, nil
}

// defaults are the settings that the operator will add to a cluster's manifest, as far as they can be known.
func (r *rehearsal) defaults(cluster *workload.Resource) flinkconf.Config {
	var added flinkconf.Config
	if running := lo.Ternary(r.Ref.Kind.IsHosted(), cluster, r.Resource); r.Managed && running != nil {
		added = r.ClusterConfig.Added(running.Config(), r.Control.Tuned)
	}
	return lo.Assign(r.Defaults.Added(nil, false), added, r.Defaults.Inherited(), r.Inherited())
}

func (r *rehearsal) unclear(format string, args ...any) {
	r.doubts = append(r.doubts, fmt.Sprintf(format, args...))
}

// judgeFaults refuses for the first fault that the release is certainly to blame for.
func (r *rehearsal) judgeFaults(next *probe.Started) error {
	for _, fault := range byCause(next.Faults) {
		excuse := cmp.Or(next.Excuses[fault.Part], lo.Ternary(fault.Unclear, "that need not happen to the job itself", ""))
		if fault.Part == inspector.Fetch && r.Op.To.IsSessionJob() && !r.isMissingBesidePresentJar(fault) {
			excuse = "the real jar is fetched by the operator or by this machine, which may have more rights"
		}
		if excuse == "" {
			control, err := r.control()
			excuse = excuseFor(fault, next, control, err)
		}
		if excuse == "" {
			return refusalFor(fault)
		}
		r.unclear("in the rehearsal, %s. But %s", strings.TrimSuffix(fault.Message, "."), excuse)
	}
	return nil
}

// isMissingBesidePresentJar reports whether the very server of the present jar says that it lacks the new one.
func (r *rehearsal) isMissingBesidePresentJar(fault inspector.Fault) bool {
	return r.present != nil && jarOf(r.present).Host == jarOf(r.Op.To).Host && strings.Contains(fault.Message, "FileNotFoundException")
}

func jarOf(manifest *workload.Resource) url.URL {
	jar, _ := url.Parse(manifest.Text("job", "jarURI")) // One that does not parse has no parts.
	return lo.FromPtr(jar)
}
