package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/render"
)

// flinkVolumes are added to a job's pods at the start, so a template may mount them without declaring them.
var flinkVolumes = []string{
	"flink-config-volume", "pod-template-volume", "hadoop-config-volume", "user-artifacts-volume", "user-lib-dir",
	"kerberos-keytab-volume", "kerberos-krb5conf-volume",
}

var empty = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}

// spareVolumes puts an empty directory in the place of each volume that the pod must not or cannot have, and names them.
// Coming holds, as Kind/name, the objects that the real release would create first.
func spareVolumes(ctx context.Context, client *kube.Client, pod *corev1.Pod, coming map[string]bool) (spared []string, err error) {
	for i, volume := range pod.Spec.Volumes {
		usable, err := shareable(ctx, client, pod, volume)
		if err != nil && !coming["PersistentVolumeClaim/"+volume.PersistentVolumeClaim.ClaimName] {
			return nil, err
		}
		if !usable {
			pod.Spec.Volumes[i].VolumeSource = empty
			spared = append(spared, volume.Name)
		}
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, name := range flinkVolumes {
			if mounts(container, name) && volumeNamed(&pod.Spec, name) == nil {
				pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: empty})
				spared = append(spared, name)
			}
		}
	}
	return spared, nil
}

// shareable reports whether a second pod can have the volume now, without taking it from the job or waiting for a disk.
func shareable(ctx context.Context, client *kube.Client, pod *corev1.Pod, volume corev1.Volume) (bool, error) {
	switch {
	case volume.ConfigMap != nil:
		job := pod.Labels[jobLabel]
		return volume.ConfigMap.Name != render.ConfigMapName(job) && volume.ConfigMap.Name != "pod-template-"+job, nil
	case volume.PersistentVolumeClaim != nil:
		name := volume.PersistentVolumeClaim.ClaimName
		claim, err := client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, outcome.Refused.Errorf(outcome.VolumeMount, "volume %q needs the PersistentVolumeClaim %q, which does not exist", volume.Name, name)
		}
		return err == nil && claim.Status.Phase == corev1.ClaimBound && kube.ServesMany(claim), nil
	}
	return volume.Secret != nil || volume.Projected != nil || volume.DownwardAPI != nil || volume.EmptyDir != nil ||
		volume.HostPath != nil || volume.NFS != nil || volume.CSI != nil || volume.Image != nil, nil
}

func volumeNamed(spec *corev1.PodSpec, name string) *corev1.Volume {
	if at := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }); at >= 0 {
		return &spec.Volumes[at]
	}
	return nil
}

func mounts(container corev1.Container, volumes ...string) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return slices.Contains(volumes, m.Name) })
}

// sharedDrivers mount, as an inline CSI volume, storage that outlives the pod. Other drivers may give each pod its own.
var sharedDrivers = []string{
	"gcsfuse.csi.storage.gke.io", "file.csi.azure.com", "blob.csi.azure.com", "nfs.csi.k8s.io", "smb.csi.k8s.io",
}

// lasts reports whether a volume holds the same files for every pod that mounts it.
func lasts(volume corev1.Volume) bool {
	return volume.PersistentVolumeClaim != nil || volume.HostPath != nil || volume.NFS != nil ||
		volume.CSI != nil && slices.Contains(sharedDrivers, volume.CSI.Driver)
}

// lendVolumes puts an empty directory in the place of each volume that the pod cannot have.
func (in inspection) lendVolumes(ctx context.Context, pod *corev1.Pod) view {
	spec := &pod.Spec
	seen := view{spec: spec, config: in.setting.Config, spared: map[string]error{}}
	for i, volume := range spec.Volumes {
		var err error
		switch claim := volume.PersistentVolumeClaim; {
		case claim != nil && in.readsOnlyVolumes() && !seen.reads(in.request, volume.Name):
			err = errors.New("it is not needed")
		case claim != nil:
			err = in.borrowClaim(ctx, pod, claim.ClaimName)
		default:
			// Only a claim can give an error.
			if usable, _ := shareable(ctx, in.client, pod, volume); !usable {
				err = errors.New("it serves one pod only")
			}
		}
		if err != nil {
			spec.Volumes[i].VolumeSource, seen.spared[volume.Name] = empty, err
		}
	}
	for _, container := range everyContainer(spec) {
		for _, mount := range container.VolumeMounts {
			if volumeNamed(spec, mount.Name) == nil {
				spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: empty})
				seen.spared[mount.Name] = errors.New("the pod template does not declare it")
			}
		}
	}
	return seen
}

// borrowClaim says why the pod cannot have a claim. One that serves a single node draws the pod to the node that has it.
func (in inspection) borrowClaim(ctx context.Context, pod *corev1.Pod, name string) error {
	claim, err := in.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case err != nil:
		return err
	case claim.Status.Phase != corev1.ClaimBound || claim.DeletionTimestamp != nil:
		return fmt.Errorf("its claim %q is not bound, or is being deleted", name)
	case kube.ServesMany(claim):
		return nil
	}
	pods, err := in.client.CoreV1().Pods(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	holder, held := lo.Find(pods.Items, func(p corev1.Pod) bool { return !kube.Ended(&p) && p.Spec.NodeName != "" && kube.MountsClaim(&p, name) })
	switch {
	case !held:
	case slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod):
		return fmt.Errorf("pod %s holds its claim %q", holder.Name, name)
	default:
		requireNode(&pod.Spec, holder.Spec.NodeName)
	}
	return nil
}

func requireNode(spec *corev1.PodSpec, node string) {
	spec.NodeSelector = nil
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}},
	}}
}
