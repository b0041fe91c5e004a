package probe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/render"
	"kubectl-flink/pkg/internal/workload"
)

// job is a small application whose spec has these fields too.
func job(t *testing.T, fields string) (r *workload.Resource, jobManager, taskManager corev1.PodTemplateSpec) {
	t.Helper()
	r = &workload.Resource{}
	err := yaml.Unmarshal([]byte(`{kind: FlinkDeployment, metadata: {name: ledger, namespace: pay}, spec: {image: "flink:x", flinkVersion: v1_20,
		jobManager: {resource: {memory: 1g}}, taskManager: {resource: {memory: 2g}}, job: {jarURI: "local:///jars/a.jar"}}}`), &r.Object)
	var more map[string]any
	if err := errors.Join(err, yaml.Unmarshal([]byte(fields), &more)); err != nil {
		t.Fatal(err)
	}
	for name, value := range more {
		r.Put(value, name)
	}
	if jobManager, taskManager, err = render.Pods(r); err != nil {
		t.Fatal(err)
	}
	return r, jobManager, taskManager
}

func holding(objects ...runtime.Object) *kube.Client {
	return &kube.Client{Interface: fake.NewClientset(objects...)}
}

func TestProbePodTakesNothingFromTheJob(t *testing.T) {
	r, template, _ := job(t, `podTemplate: {metadata: {labels: {app: ledger, tier: web, team: pay}}, spec: {
		priorityClassName: high, affinity: {podAntiAffinity: {}},
		containers: [{name: shipper}, {name: flink-main-container, ports: [{hostPort: 80}], livenessProbe: {}, resources: {limits: {example.com/gpu: 1}}}]}}`)
	web := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "pay", Name: "web"}, Spec: corev1.ServiceSpec{Selector: map[string]string{"tier": "web"}}}

	pod := newPod(r, template, "", "$(HOME)")
	if lendLabels(t.Context(), holding(web), pod, template.Labels) {
		t.Error("the pod is said to have all labels")
	}
	if want := map[string]string{"team": "pay", jobLabel: "ledger", runLabel: thisRun}; !maps.Equal(pod.Labels, want) {
		t.Errorf("labels %v, want %v", pod.Labels, want)
	}
	if spec := pod.Spec; len(spec.Containers) != 1 || spec.PriorityClassName != "" || spec.Affinity.PodAntiAffinity != nil || spec.ActiveDeadlineSeconds == nil {
		t.Errorf("spec %+v", spec)
	}
	main := mainOf(&pod.Spec)
	if main.Ports != nil || main.LivenessProbe != nil || !equality.Semantic.DeepEqual(main.Resources.Limits, tinyLimits) || main.Args[0] != "$$(HOME)" {
		t.Errorf("container %+v", main)
	}
}

func TestSpareVolumes(t *testing.T) {
	claim := func(name string, mode corev1.PersistentVolumeAccessMode) runtime.Object {
		return &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "pay", Name: name},
			Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{mode}},
			Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
		}
	}
	r, template, _ := job(t, `podTemplate: {spec: {initContainers: [{name: i, volumeMounts: [{name: flink-config-volume, mountPath: /c}]}], volumes: [
		{name: once, persistentVolumeClaim: {claimName: once}}, {name: solo, persistentVolumeClaim: {claimName: solo}},
		{name: many, persistentVolumeClaim: {claimName: many}}, {name: disk, ephemeral: {}}, {name: keys, secret: {secretName: keys}}]}}`)

	client := holding(claim("once", corev1.ReadWriteOnce), claim("solo", corev1.ReadWriteOncePod), claim("many", corev1.ReadWriteMany))
	pod := newPod(r, template, "")
	spared, err := spareVolumes(t.Context(), client, pod, nil)
	if want := []string{"once", "solo", "disk", "flink-config-volume"}; err != nil || !slices.Equal(spared, want) {
		t.Errorf("spared %v, %v; want %v", spared, err, want)
	}
	for _, volume := range pod.Spec.Volumes {
		if slices.Contains(spared, volume.Name) != (volume.EmptyDir != nil) {
			t.Errorf("volume %+v", volume)
		}
	}
	if _, err := spareVolumes(t.Context(), holding(), newPod(r, template, ""), nil); err == nil || outcome.Of(err).Code != outcome.VolumeMount {
		t.Errorf("a missing claim gives %v", err)
	}
	coming := map[string]bool{"PersistentVolumeClaim/once": true, "PersistentVolumeClaim/solo": true, "PersistentVolumeClaim/many": true}
	if _, err := spareVolumes(t.Context(), holding(), newPod(r, template, ""), coming); err != nil {
		t.Errorf("a claim that comes with the release gives %v", err)
	}
}

func TestTaskManagerIsRehearsedWhereItDiffers(t *testing.T) {
	const taskManager = "taskManager: {resource: {memory: 2g}, podTemplate: {spec: %}}"
	for spec, want := range map[string]bool{
		`{containers: [{name: flink-main-container, env: [{name: A, value: b}]}]}`:        false,
		`{containers: [{name: flink-main-container, envFrom: [{secretRef: {name: s}}]}]}`: true,
		`{initContainers: [{name: fetch, image: other}]}`:                                 true,
		`{volumes: [{name: v, configMap: {name: c}}]}`:                                    true,
	} {
		r, one, other := job(t, strings.Replace(taskManager, "%", spec, 1))
		if differs := !equality.Semantic.DeepEqual(needs(r, one), needs(r, other)); differs != want {
			t.Errorf("%s: differs = %v", spec, differs)
		}
	}
}

func TestExcuses(t *testing.T) {
	const jars = `volumeMounts: [{name: jars, mountPath: /jars}]`
	for name, test := range map[string]struct {
		fields  string
		code    outcome.Code
		spared  []string
		excused bool
	}{
		"a jar that the image lacks":  {"{}", outcome.JarUnavailable, []string{"state"}, false},
		"a jar on a spared volume":    {`podTemplate: {spec: {containers: [{name: flink-main-container, ` + jars + `}]}}`, outcome.JarUnavailable, []string{"jars"}, true},
		"a jar from a sidecar":        {`podTemplate: {spec: {containers: [{name: s, ` + jars + `}, {name: flink-main-container, ` + jars + `}]}}`, outcome.JarUnavailable, nil, true},
		"a jar that init didn't make": {`podTemplate: {spec: {initContainers: [{name: i, ` + jars + `}], containers: [{name: flink-main-container, ` + jars + `}]}}`, outcome.JarUnavailable, nil, false},
		"init without its volume":     {`podTemplate: {spec: {initContainers: [{name: i, ` + jars + `}]}}`, outcome.InitContainerFailed, []string{"jars"}, true},
		"a pull, whatever was spared": {`podTemplate: {spec: {initContainers: [{name: i, ` + jars + `}]}}`, outcome.ImagePull, []string{"jars"}, false},
		"a pull of a guessed image":   {"image: null", outcome.ImagePull, nil, true},
	} {
		r, template, _ := job(t, test.fields)
		excuse := rehearsal{job: r, template: template, jar: localJar(r)}.excuse(test.code, test.spared, true)
		if (excuse != "") != test.excused {
			t.Errorf("%s: excuse %q", name, excuse)
		}
	}
}

func TestSweepLeavesWhatIsInUse(t *testing.T) {
	pod := func(name string, created metav1.Time, labels map[string]string) runtime.Object {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "pay", Name: name, CreationTimestamp: created, Labels: labels}}
	}
	now, longAgo := metav1.Now(), metav1.Unix(0, 0)
	client := holding(
		pod("killed", now, map[string]string{jobLabel: "ledger", runLabel: "other"}),
		pod("expired", longAgo, map[string]string{jobLabel: "audit", runLabel: "other"}),
		pod("neighbour", now, map[string]string{jobLabel: "audit", runLabel: "other"}),
		pod("ours", now, map[string]string{jobLabel: "ledger", runLabel: thisRun}),
		pod("stranger", longAgo, nil),
		pod("of-a-check", now, map[string]string{jobLabel: "ledger", runLabel: "other", unlockedLabel: "true"}),
	)
	leaves := func(ctx context.Context, want ...string) {
		t.Helper()
		Sweep(ctx, client, "pay", "ledger")
		list, err := client.CoreV1().Pods("pay").List(ctx, metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if left := lo.Map(list.Items, func(pod corev1.Pod, _ int) string { return pod.Name }); !slices.Equal(left, want) {
			t.Errorf("left %v, want %v", left, want)
		}
	}
	leaves(t.Context(), "killed", "neighbour", "of-a-check", "ours", "stranger")
	leaves(kube.WithFence(t.Context(), func(context.Context) error { return nil }), "neighbour", "of-a-check", "ours", "stranger")
}

func TestStandInsAlsoReplaceWhatSettingsBringIn(t *testing.T) {
	_, template, _ := job(t, `{flinkConfiguration: {kubernetes.secrets: "keys:/keys"}, podTemplate: {spec: {volumes: [{name: q, configMap: {name: queries}}]}}}`)
	volumes := withStandIns(template, map[string]string{"Secret/keys": "other-keys", "ConfigMap/keys": "unused"}).Spec.Volumes
	if volumes[0].ConfigMap.Name != "queries" || volumes[1].Secret.SecretName != "other-keys" {
		t.Errorf("volumes %+v", volumes)
	}
}

func TestOnlyPullSecretsThatTheManifestLacksCountAsDefaults(t *testing.T) {
	r, template, _ := job(t, `podTemplate: {spec: {imagePullSecrets: [{name: own}]}}`)
	supplied := corev1.LocalObjectReference{Name: "supplied"}
	template.Spec.ImagePullSecrets = append(template.Spec.ImagePullSecrets, supplied)
	cluster := kube.Cluster{Name: "ledger", Deployments: []*appsv1.Deployment{
		{ObjectMeta: metav1.ObjectMeta{Name: "ledger"}, Spec: appsv1.DeploymentSpec{Template: template}},
	}}
	if got := DefaultPullSecrets(r, cluster); !slices.Equal(got, []corev1.LocalObjectReference{supplied}) {
		t.Errorf("got %v", got)
	}
}
