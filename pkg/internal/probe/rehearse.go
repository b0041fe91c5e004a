package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/jarfile"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/render"
	"kubectl-flink/pkg/internal/workload"
)

const jobManagerRole = "JobManager"

const jarScript = `if [ -z "$1" ] || [ -r "$1" ]; then echo ok; elif [ -e "$1" ]; then echo unreadable; else echo missing; fi`

// Release is what a rehearsal tries.
type Release struct {
	Subject
	// SessionJob is set for a job that is to run on the subject, whose own pods are then not in question.
	SessionJob *workload.Resource
	// Jar is set where that job's jar is a file on this machine.
	Jar *jarfile.Source
	// StandIns names, by Kind/name, the objects that the pods get in place of a ConfigMap or Secret.
	StandIns map[string]string
	// Coming holds, as Kind/name, the objects that the real release would create first.
	Coming map[string]bool
	// HasOtherDefaults means that an operator may add settings which are not known.
	HasOtherDefaults bool
	// Start is nil where only the pods are tried.
	Start *Start
}

func (r Release) job() *workload.Resource { return cmp.Or(r.SessionJob, r.Manifest) }

func (r Release) equip(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	template.Spec.ImagePullSecrets = lo.Union(template.Spec.ImagePullSecrets, r.PullSecrets)
	return withStandIns(template, r.StandIns)
}

// Rehearse starts a short-lived pod from the job's image and pod template, and a second one where the TaskManagers' differ.
// It refuses a release whose pods could not start. Started is nil unless the inspector has answered, and doubt says what
// could not be tried.
func Rehearse(ctx context.Context, client *kube.Client, release Release) (started *Started, doubt string, err error) {
	r := release.Manifest
	jobManager, taskManager, err := render.Pods(r)
	if err != nil {
		return nil, fmt.Sprintf("the new pods were not rehearsed: %v", err), nil
	}
	// A variable of its own can fail a TaskManager's start, but not its pod.
	alike := equality.Semantic.DeepEqual(needs(r, jobManager), needs(r, taskManager)) &&
		(release.Start == nil || equality.Semantic.DeepEqual(mainOf(&jobManager.Spec).Env, mainOf(&taskManager.Spec).Env))
	rehearsals := []rehearsal{{client: client, release: release, job: r, role: jobManagerRole, template: release.equip(jobManager), jar: localJar(r), forBoth: alike}}
	if release.SessionJob == nil && !alike {
		rehearsals = append(rehearsals, rehearsal{client: client, release: release, job: r, role: "TaskManager", template: release.equip(taskManager)})
	}

	starts, doubts := make([]*Started, len(rehearsals)), make([]error, len(rehearsals))
	group, running := errgroup.WithContext(ctx)
	for i, one := range rehearsals {
		group.Go(func() error {
			starts[i], doubts[i] = one.startOrPlay(running)
			return certain(doubts[i])
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, "", err
	}
	if started = starts[0]; started != nil && len(starts) > 1 {
		started.addTaskManager(starts[1])
	}
	for i, doubt := range doubts {
		if lacksRight(doubt) {
			return started, "the new pods were not rehearsed, since you may not create and read pods in namespace " + r.GetNamespace(), nil
		}
		if doubt != nil {
			return started, redact.Text(fmt.Sprintf("the rehearsal of the %s proved nothing: %v", rehearsals[i].role, doubt)), nil
		}
	}
	return started, "", nil
}

// startOrPlay still tries the pod where the inspector cannot run in it, as under a tight quota.
func (r rehearsal) startOrPlay(ctx context.Context) (*Started, error) {
	if r.release.Start == nil {
		return nil, r.play(ctx)
	}
	started, err := r.start(ctx)
	switch {
	case err != nil && r.release.SessionJob != nil:
		return nil, errors.New(err.Error())
	case err == nil, certain(err) != nil, lacksRight(err), errors.Is(err, errNotRun), ctx.Err() != nil:
		return started, err
	}
	return nil, cmp.Or(certain(r.play(ctx)), err)
}

// certain keeps a refusal, and drops a doubt.
func certain(err error) error {
	if refusal, is := errors.AsType[*outcome.Error](err); is {
		return refusal
	}
	return nil
}

// DefaultPullSecrets are those that a running cluster has and its manifest does not name, so the operator's defaults supply them.
func DefaultPullSecrets(running *workload.Resource, cluster kube.Cluster) []corev1.LocalObjectReference {
	deployment := cluster.JobManagerDeployment()
	declared, _, err := render.Pods(running)
	if deployment == nil || err != nil {
		return nil
	}
	return lo.Without(deployment.Spec.Template.Spec.ImagePullSecrets, declared.Spec.ImagePullSecrets...)
}

// needs is all of a template that a rehearsal puts to the test.
func needs(r *workload.Resource, template corev1.PodTemplateSpec) corev1.PodSpec {
	spec := newPod(r, template, "").Spec
	main := mainOf(&spec)
	main.Env = slices.DeleteFunc(main.Env, func(variable corev1.EnvVar) bool { return variable.ValueFrom == nil })
	return spec
}

// localJar is the path of a jar that the JobManager must find in its own file system, or "".
func localJar(r *workload.Resource) string {
	jar, err := url.Parse(r.Text("job", "jarURI"))
	// For a Python job Flink picks a jar by itself.
	if err != nil || jar.Scheme != "local" || strings.HasSuffix(r.Text("job", "entryClass"), "PythonDriver") {
		return ""
	}
	return jar.Path
}

// A rehearsal tries the pod of one role.
type rehearsal struct {
	client   *kube.Client
	release  Release
	job      *workload.Resource
	role     string
	template corev1.PodTemplateSpec
	jar      string
	// forBoth means that the TaskManagers' pod is just like this one.
	forBoth bool
}

// play returns an *outcome.Error for a certain fault, and any other error for a doubt.
func (r rehearsal) play(ctx context.Context) error {
	pod := newPod(r.job, r.template, jarScript, r.jar)
	spared, err := spareVolumes(ctx, r.client, pod, r.release.Coming)
	if err != nil {
		return err
	}
	labelled := lendLabels(ctx, r.client, pod, r.template.Labels)

	answer, err := runScript(ctx, r.client, pod)
	if belowLimitRange(err) {
		restoreSizes(&pod.Spec, &r.template.Spec)
		answer, err = runScript(ctx, r.client, pod)
	}
	return r.verdict(pod, strings.TrimSpace(answer), err, spared, labelled)
}

func (r rehearsal) verdict(pod *corev1.Pod, answer string, err error, spared []string, labelled bool) error {
	cause := r.causeOf(answer, err)
	if cause == nil {
		return err
	}
	if excuse := r.excuse(cause.Code, spared, labelled); excuse != "" {
		return fmt.Errorf("%s, but %s", cause.Message, excuse)
	}
	// The pod is gone by the time that anyone reads this, so its name would only mislead.
	message := strings.ReplaceAll(cause.Message, "pod "+pod.Name, "a trial "+r.role+" pod")
	return outcome.Refused.Errorf(cause.Code, "%s", message)
}

func (r rehearsal) causeOf(answer string, err error) *outcome.Cause {
	if refusal, ok := errors.AsType[*outcome.Error](err); ok && refusal.Outcome == outcome.Refused {
		return &refusal.Cause
	}
	image := mainOf(&r.template.Spec).Image
	switch {
	case rejectsTemplate(err):
		return outcome.Because(outcome.PodRejected, "the server rejects the %s's pod: %v", r.role, err)
	case answer == "missing":
		return outcome.Because(outcome.JarUnavailable, "there is no %s in image %q or on its volumes", r.jar, image)
	case answer == "unreadable":
		return outcome.Because(outcome.JarUnavailable, "the user that runs Flink in image %q may not read %s", image, r.jar)
	}
	return nil
}

// restoreSizes gives the containers the processor and memory of the job's own, which a LimitRange must accept anyway.
func restoreSizes(spec, own *corev1.PodSpec) {
	models := everyContainer(own)
	for i, container := range everyContainer(spec) {
		container.Resources = computeOf(*models[i])
	}
}

// computeOf leaves out a container's devices.
func computeOf(container corev1.Container) corev1.ResourceRequirements {
	sizes, compute := container.Resources, []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	return corev1.ResourceRequirements{Requests: lo.PickByKeys(sizes.Requests, compute), Limits: lo.PickByKeys(sizes.Limits, compute)}
}

func belowLimitRange(err error) bool {
	return apierrors.IsForbidden(err) && (strings.Contains(err.Error(), " per Container is ") || strings.Contains(err.Error(), " per Pod is "))
}

// rejectsTemplate reports whether the server objects to something that the job's own pods have too.
func rejectsTemplate(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	if !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return strings.Contains(err.Error(), "violates PodSecurity")
	}
	return slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		return strings.HasPrefix(cause.Field, "spec.") && !strings.Contains(cause.Field, ".resources")
	})
}
