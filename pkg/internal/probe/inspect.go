package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/render"
	"kubectl-flink/pkg/internal/workload"
)

// initPatience is how long an init container may run, if the inspector could do without it.
const initPatience = 20 * time.Second

// errDispensableInit means that a pod without the dispensable init containers may get further.
var errDispensableInit = errors.New("an init container did not finish")

// Subject is the cluster whose view of the storage is wanted.
type Subject struct {
	// Manifest is an application or a session cluster.
	Manifest *workload.Resource
	// Defaults are settings that the manifest does not name, such as the operator's. Its own outrank them.
	Defaults    flinkconf.Config
	PullSecrets []corev1.LocalObjectReference
}

// remember has the subject's credentials masked in whatever its pod says.
func (s Subject) remember() {
	redact.Remember(s.Manifest.Object)
	for key, value := range s.Defaults {
		redact.Remember(map[string]any{key: value})
	}
}

// Inspect asks the inspector, in a pod like the subject's JobManager. The answer has an entry for each of the request's.
// An error means that nothing is known. It is plain text, which completes "the storage could not be inspected: ".
func Inspect(ctx context.Context, client *kube.Client, of Subject, request inspector.Request) (inspector.Answer, error) {
	if len(request.Paths()) == 0 {
		return inspector.Answer{}, nil
	}
	of.remember()
	answer, err := inspect(ctx, client, of, request)
	switch {
	case err == nil:
		return answer, nil
	case ctx.Err() != nil:
		return inspector.Answer{}, ctx.Err()
	case lacksRight(err):
		return inspector.Answer{}, errors.New("you may not create and read pods in namespace " + of.Manifest.GetNamespace())
	}
	return inspector.Answer{}, errors.New(redact.Text(err.Error()))
}

// An inspection is one request, and all that its pod is made from.
type inspection struct {
	client   *kube.Client
	job      *workload.Resource
	template corev1.PodTemplateSpec
	setting  inspector.Setting
	request  inspector.Request
	launch   inspector.Launch
}

func inspect(ctx context.Context, client *kube.Client, of Subject, request inspector.Request) (inspector.Answer, error) {
	in := inspection{client: client, job: of.Manifest, request: request}
	var err error
	if in.template, in.setting, err = render.ForInspector(of.Manifest, of.Defaults); err != nil {
		return inspector.Answer{}, err
	}
	if in.launch, err = inspector.NewLaunch(in.setting, request); err != nil {
		return inspector.Answer{}, err
	}
	spec := &in.template.Spec
	spec.ImagePullSecrets = lo.Union(spec.ImagePullSecrets, of.PullSecrets)

	sizes, skipInit := inspectorSizes, false
	for {
		pod, seen := in.pod(ctx, sizes[0], skipInit)
		answer, err := in.ask(ctx, pod)
		switch {
		case err == nil:
			return seen.correct(request, answer), nil
		case errors.Is(err, errDispensableInit) && !skipInit:
			skipInit = true
		case refusesSize(err) && len(sizes) > 1:
			sizes = sizes[1:]
		default:
			return inspector.Answer{}, err
		}
	}
}

func refusesSize(err error) bool {
	return belowLimitRange(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// ask reads the log while the container runs, since the kubelet reports its end up to a second later.
func (in inspection) ask(ctx context.Context, pod *corev1.Pod) (answer inspector.Answer, err error) {
	dispensable := in.dispensableInit(&pod.Spec)
	err = run(ctx, in.client, pod, func(ctx context.Context, pod *corev1.Pod) (bool, error) {
		end := scriptEnd(pod)
		if end == nil && kube.MainStatus(pod).State.Running == nil {
			err := in.obstacle(ctx, pod, dispensable)
			return err != nil, err
		}
		var log string
		var done bool
		if answer, log, done, err = in.read(ctx, pod); !done && err == nil && end != nil {
			return true, silentEnd(end, log)
		}
		return done, err
	})
	return answer, err
}

// read looks for the answer in the log of a container that has started. An error that is not final may pass.
func (in inspection) read(ctx context.Context, pod *corev1.Pod) (answer inspector.Answer, log string, final bool, err error) {
	log, err = in.client.Log(ctx, pod, corev1.PodLogOptions{Container: workload.MainContainer})
	if kube.Denied(err) {
		return answer, "", true, errors.New("you may not read the logs of pods in namespace " + pod.Namespace)
	}
	if err != nil {
		return answer, "", scriptEnd(pod) != nil && !kube.Transient(err), fmt.Errorf("its pod's log cannot be read: %w", err)
	}
	if answer, err = in.request.AnswerIn(log); errors.Is(err, inspector.ErrNoAnswer) {
		return answer, log, false, nil
	}
	return answer, log, true, err
}

// obstacle is why the main container will not start, or nil while it still may.
func (in inspection) obstacle(ctx context.Context, pod *corev1.Pod, dispensable []string) error {
	cause := fault(ctx, in.client, pod)
	for _, status := range pod.Status.InitContainerStatuses {
		if end := status.State.Terminated; end != nil && end.ExitCode == 0 || !slices.Contains(dispensable, status.Name) {
			continue
		}
		slow := status.State.Running != nil && time.Since(status.State.Running.StartedAt.Time) > initPatience
		hasBegun := status.State.Waiting == nil || status.State.Waiting.Reason != "PodInitializing"
		if slow || cause != nil && hasBegun {
			return errDispensableInit
		}
	}
	if cause == nil {
		return nil
	}
	// The pod is gone by the time that anyone reads this, so its name would only mislead.
	return errors.New(strings.ReplaceAll(cause.Message, "pod "+pod.Name, "the inspector's pod"))
}

func silentEnd(end *corev1.ContainerStateTerminated, log string) error {
	if end.Reason == "OOMKilled" {
		return errors.New("the inspector ran out of memory")
	}
	return fmt.Errorf("the inspector ended with code %d and no answer: %s", end.ExitCode, lastWords(end, log))
}

func lastWords(end *corev1.ContainerStateTerminated, log string) string {
	const longest = 600
	unmarked := func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, inspector.StartMark, "")) }
	// Masking comes first, since half a secret would not be recognised.
	said := redact.Text(cmp.Or(unmarked(log), unmarked(end.Message), "it said nothing"))
	return fmt.Sprintf("%.*s", longest, said[strings.LastIndex(said, "\n")+1:])
}
