package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/jarfile"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/render"
)

// entryPatience is how long an entry point may take, since it may be waiting for a sidecar that this pod lacks.
const entryPatience = 45 * time.Second

// The directories that a release must be able to write to. Each is a part of the rehearsal.
const (
	Checkpoints inspector.Part = "checkpoint"
	Savepoints  inspector.Part = "savepoint"
	HAData      inspector.Part = "HA"
)

// Start asks a rehearsal to run the inspector in the JobManager's pod, through the image's entry point.
type Start struct {
	// Main has the job's graph built, and Write its directories tried.
	Main, Write bool
	// State is a snapshot to describe or, if the job has replaced that checkpoint by then, its successor.
	State string
}

// Started is what the inspector has found.
type Started struct {
	inspector.Rehearsal
	State inspector.Description
	// StateHidden means that the state lies on a volume which that pod could not have.
	StateHidden bool
	// Online means that it has written to a store over the network.
	Online bool
	// Lacks names what the job's own pod has, and that one had not.
	Lacks []string
	// Excuses say, for some of the faults, why that pod may be to blame whatever the present release does in it.
	Excuses map[inspector.Part]string
}

// addTaskManager takes in what was found in the TaskManagers' pod, which may be nil.
func (s *Started) addTaskManager(other *Started) {
	for _, fault := range lo.FromPtr(other).Faults {
		if fault.Part == inspector.EntryPoint {
			fault.Message = "for the TaskManagers, " + fault.Message
		}
		s.Faults, s.Lacks = append(s.Faults, fault), lo.Union(s.Lacks, other.Lacks)
	}
}

// start returns errors as play does.
func (r rehearsal) start(ctx context.Context) (*Started, error) {
	r.release.remember()
	template, setting, wanted, err := render.ForRehearsal(r.job, r.release.job(), r.release.Defaults)
	if err != nil {
		return nil, errors.New(err.Error())
	}
	if r.role == jobManagerRole {
		r.template = r.release.equip(template)
	}
	if jar := r.release.Jar; jar != nil {
		wanted.Program.Jar = ""
		if wanted.Program.Upload, err = announce(ctx, jar); err != nil {
			return nil, err
		}
	}
	in := inspection{client: r.client, job: r.job, template: r.template, setting: setting}
	dirs := r.ask(&in, wanted)
	if in.launch, err = inspector.NewLaunch(setting, in.request); err != nil {
		return nil, err
	}
	for sizes := inspectorSizes; ; sizes = sizes[1:] {
		pod := in.sized(sizes[0])
		in.install(&pod.Spec)
		spared, err := spareVolumes(ctx, r.client, pod, r.release.Coming)
		if err != nil {
			return nil, err
		}
		labelled := lendLabels(ctx, r.client, pod, r.template.Labels)
		answer, err := in.await(ctx, pod, r.release.Jar)
		if refusesSize(err) && len(sizes) > 1 {
			continue
		}
		if err != nil {
			return nil, r.verdict(pod, "", err, spared, labelled)
		}
		seen := view{spec: &pod.Spec, config: setting.Config, spared: lo.SliceToMap(spared, func(name string) (string, error) { return name, errors.New("it serves the job alone") })}
		started := &Started{Rehearsal: *answer.Rehearse, State: lo.FirstOrEmpty(answer.DescribeLatest), Lacks: r.lacks(spared, labelled)}
		started.StateHidden = seen.blindAt(r.release.Start.State) != ""
		started.addWrites(dirs, answer.Write, seen)
		r.excuseFaults(started, spared, labelled)
		return started, nil
	}
}

// A directory is where a release writes.
type directory struct {
	part inspector.Part
	path string
}

// ask fills in the request, and returns the directories in it.
func (r rehearsal) ask(in *inspection, wanted inspector.Release) (dirs []directory) {
	start, config := r.release.Start, in.setting.Config
	if r.role != jobManagerRole {
		in.request = inspector.Request{Rehearse: &inspector.Release{Roles: lo.Without(wanted.Roles, kube.JobManager)}}
		return nil
	}
	if !r.forBoth {
		wanted.Roles = lo.Without(wanted.Roles, kube.TaskManager)
	}
	if wanted.Program != nil {
		wanted.Program.Run = start.Main
	}
	in.request = inspector.Request{Rehearse: &wanted, DescribeLatest: lo.Compact([]string{start.State})}
	for _, dir := range []directory{
		{Checkpoints, config.Get(flinkconf.CheckpointDir)},
		{Savepoints, config.Get(flinkconf.SavepointDir)},
		{HAData, lo.Ternary(config.HA(), config.Get(flinkconf.HAStorageDir), "")},
	} {
		if start.Write && dir.path != "" {
			dirs, in.request.Write = append(dirs, dir), append(in.request.Write, dir.path)
		}
	}
	return dirs
}

// await returns the inspector's answer, which it makes up for a start that has failed. It sends the jar, if there is one.
func (in inspection) await(ctx context.Context, pod *corev1.Pod, jar *jarfile.Source) (answer inspector.Answer, err error) {
	created := time.Now()
	var began time.Time
	fails := func(part inspector.Part, format string, args ...any) (bool, error) {
		answer.Rehearse = &inspector.Rehearsal{Faults: []inspector.Fault{{Part: part, Message: fmt.Sprintf(format, args...)}}}
		return true, nil
	}
	err = run(ctx, in.client, pod, func(ctx context.Context, pod *corev1.Pod) (bool, error) {
		end := scriptEnd(pod)
		if end == nil && kube.MainStatus(pod).State.Running == nil {
			return startFault(ctx, in.client, pod, created)
		}
		began = cmp.Or(began, time.Now())
		var log string
		var done bool
		if answer, log, done, err = in.read(ctx, pod); done {
			return true, err
		}
		switch entered := strings.Contains(log+lo.FromPtr(end).Message, inspector.StartMark); {
		case err != nil:
		case end != nil && !entered && end.Reason != "OOMKilled":
			return fails(inspector.EntryPoint, "the image's entry point ended with code %d: %s", end.ExitCode, lastWords(end, log))
		case end != nil && end.ExitCode == inspector.BadConfiguration:
			return fails(inspector.Setup, "the image's Flink cannot read the configuration for flinkVersion %s: %s", in.job.Text("flinkVersion"), lastWords(end, log))
		case end != nil:
			return true, silentEnd(end, log)
		case !entered && time.Since(began) > entryPatience:
			return true, fmt.Errorf("the image's entry point had started nothing after %v", entryPatience)
		case entered && jar != nil:
			taken, err := upload(ctx, in.client, pod, jar)
			jar = lo.Ternary(taken, nil, jar)
			return err != nil, err
		}
		return false, nil
	})
	return answer, err
}

// addWrites passes over a directory that this pod does not see as the job does, and one that the job has no use for.
func (s *Started) addWrites(dirs []directory, attempts []inspector.Attempt, seen view) {
	for i, attempt := range attempts {
		dir := dirs[i]
		unused := dir.part == Checkpoints && s.Graph != nil && !s.Graph.Checkpoints
		_, local := fileAt(seen.config, dir.path)
		s.Online = s.Online || attempt.Error == "" && !local
		if attempt.Error != "" && !unused && seen.blindAt(dir.path) == "" {
			s.Faults = append(s.Faults, inspector.Fault{Part: dir.part, Message: fmt.Sprintf("the %s directory %s cannot be written: %s", dir.part, dir.path, attempt.Error)})
		}
	}
}
