package render

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/workload"
)

// ForInspector returns the JobManager's pod, as Pods does, and the configuration with which it reaches its storage.
// The defaults lie under the manifest's own settings. Faults in the job, the sizes and the TaskManagers are passed over.
func ForInspector(r *workload.Resource, defaults flinkconf.Config) (corev1.PodTemplateSpec, inspector.Setting, error) {
	session := withDefaults(r, defaults)
	session.Put(nil, "job")
	c := &cluster{spec: newSpec(session)}
	// These describe the job alone, and may be long.
	maps.DeleteFunc(c.config, func(key, _ string) bool { return strings.HasPrefix(key, "pipeline.") })
	return c.forInspector()
}

// ForRehearsal is ForInspector with all that the job's main() would see, and the release that the inspector is to try.
// The job is the cluster's own manifest, or a session job's.
func ForRehearsal(r, job *workload.Resource, defaults flinkconf.Config) (corev1.PodTemplateSpec, inspector.Setting, inspector.Release, error) {
	c := &cluster{spec: newSpec(withDefaults(r, defaults))}
	c.config["kubernetes.cluster-id"] = r.GetName()
	c.set(flinkconf.Key{"kubernetes.namespace"}, r.GetNamespace())

	var release inspector.Release
	if job.HasJob() {
		release.Program = &inspector.Program{Jar: job.Text("job", "jarURI"), EntryClass: job.Text("job", "entryClass"), Args: job.Args(), Submitted: job.IsSessionJob()}
		if allowed, ok := job.Field("job", "allowNonRestoredState").(bool); ok {
			c.set(c.spelled(flinkconf.IgnoreUnclaimed), strconv.FormatBool(allowed))
		}
	}
	switch {
	case job.IsSessionJob():
		parallelism := SubmittedParallelism(job, c.config)
		c.config = layered(c.config, Submission(job, c.config))
		c.set(flinkconf.DefaultParallelism, strconv.Itoa(parallelism))
	case job.HasJob():
		c.set(flinkconf.DefaultParallelism, strconv.Itoa(Parallelism(c.Resource)))
		c.setJobDefaults(nil)
		release.Program.EntryClass = cmp.Or(release.Program.EntryClass, c.config[entryClassKey])
	}
	for _, of := range []role{jobManager, taskManager} {
		if !job.IsSessionJob() && c.config.SizesMemory(of.name) {
			release.Roles = append(release.Roles, of.name)
		}
	}
	release.HAType = c.config.Get(flinkconf.HAType)
	pod, setting, err := c.forInspector()
	return pod, setting, release, err
}

// Slots is how many an application's cluster has, where nobody adds any once it is up. Otherwise it is 0.
func Slots(r *workload.Resource, defaults flinkconf.Config, warm bool) int {
	if r = withDefaults(r, defaults); warm || r.IsStandalone() && r.IsApplication() {
		return WarmSlots(r)
	}
	return 0
}

func withDefaults(r *workload.Resource, defaults flinkconf.Config) *workload.Resource {
	r = r.Clone()
	r.PutConfig(layered(defaults, r.Config()))
	return r
}

// layered lets the upper settings win, also over another name of the same.
func layered(lower, upper flinkconf.Config) flinkconf.Config {
	named, kept := upper.Canonical(), maps.Clone(lower)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		_, isNamed := named[flinkconf.NewName(key)]
		return isNamed
	})
	return merged(kept, upper)
}

func (c *cluster) forInspector() (corev1.PodTemplateSpec, inspector.Setting, error) {
	if c.IsSessionJob() {
		return corev1.PodTemplateSpec{}, inspector.Setting{}, c.err()
	}
	c.sizeContainer(jobManager, &corev1.Container{})
	c.reserveOthers(jobManager, &corev1.Container{})
	passedOver := len(c.problems)
	pod := c.pod(jobManager)
	c.problems = c.problems[passedOver:]

	setting := inspector.Setting{EntryPoint: c.entryPoint(), ConfDir: c.configDir(), Config: maps.Clone(c.config)}
	// Without HA and an address, not even a JobManager that an entry point starts unasked could join the job's cluster.
	c.unset(append(flinkconf.Key{rpcAddressKey}, flinkconf.HAType...))
	maps.DeleteFunc(c.config, func(key, _ string) bool { return strings.HasPrefix(key, "$internal.") })
	c.Put(nil, "job", "args")
	c.file = c.writeConfig()
	setting.Files, setting.Overflow = c.configFiles(), c.file.overflow
	maps.DeleteFunc(setting.Files, func(name, _ string) bool {
		forLogs := strings.HasPrefix(name, "log4j") || strings.HasPrefix(name, "logback")
		return forLogs || name == "--" || len(validation.IsConfigMapKey(name)) > 0
	})
	return pod, setting, c.err()
}
