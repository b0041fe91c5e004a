package manifest

import (
	_ "crypto/sha256" // For the digests of images.
	"net/url"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/gate"
	"kubectl-flink/pkg/internal/workload"
)

// maxClusterName leaves room for the suffixes that Flink adds to name its own objects.
const maxClusterName = 45

// checkRules applies the operator's validation to a resource that has the right shape, and warns of what it lets pass.
func (f *findings) checkRules(r *workload.Resource) {
	f.checkMetadata(r)
	if r.Object["spec"] == nil {
		f.reject(specPath(), "is missing")
		return
	}
	config := r.Config()
	f.checkConfig(r, config)
	if r.HasJob() {
		f.checkJob(r, config)
	}
	if r.IsBlueGreen() {
		f.checkBlueGreen(r)
	}
	if r.IsSessionJob() {
		f.checkSessionJob(r)
	} else {
		f.checkCluster(r, config)
	}
}

func (f *findings) checkMetadata(r *workload.Resource) {
	at := path{"metadata", "name"}
	switch {
	case !r.IsSessionJob():
		f.checkClusterName(at, r.GetName())
	case r.GetName() == "":
		f.reject(at, "is missing")
	case len(validation.IsDNS1123Subdomain(r.GetName())) > 0:
		f.reject(at, "cannot be %s; use lower-case letters, digits, - and .", quote(r.GetName()))
	}
	if namespace := r.GetNamespace(); namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		f.reject(path{"metadata", "namespace"}, "cannot be %s; use up to 63 lower-case letters, digits and -", quote(namespace))
	}
	f.checkAnnotations(r.GetAnnotations())
	labels := r.GetLabels()
	for _, key := range sortedKeys(labels) {
		if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(labels[key])) > 0 {
			f.reject(path{"metadata", "labels", key}, "is not a valid label; use up to 63 letters, digits, -, _ and .")
		}
	}
}

func (f *findings) checkClusterName(at path, name string) {
	if name == "" {
		f.reject(at, "is missing")
	} else if len(name) > maxClusterName || len(validation.IsDNS1035Label(name)) > 0 {
		f.reject(at, "cannot be %s; use up to %d lower-case letters, digits and -, start with a letter and do not end in -", quote(name), maxClusterName)
	}
}

func (f *findings) checkCluster(r *workload.Resource, config flinkconf.Config) {
	f.checkFlinkVersion(r.Text("flinkVersion"))
	if r.Text("serviceAccount") == "" {
		f.doubt(specPath("serviceAccount"), "is missing; the operator's Helm chart makes one named flink")
	}
	f.checkImage(r)
	f.checkPods(r, config)
	f.checkSizes(r)
	if (flinkconf.Effective{config}).Reactive() && (!r.IsStandalone() || !r.HasJob()) {
		f.reject(settingPath(flinkconf.SchedulerMode[0]), "is reactive, which needs an application with mode: standalone")
	}
	if config.HasBuiltInHA() && config.Get(flinkconf.HAStorageDir) == "" {
		f.doubt(settingOf(config, flinkconf.HAType), "needs %s in flinkConfiguration", flinkconf.HAStorageDir[0])
	}
	if r.Int(1, "jobManager", "replicas") > 1 && !config.HA() {
		f.doubt(specPath("jobManager", "replicas"), "is above 1, and standby JobManagers need %s", flinkconf.HAType[0])
	}
	if r.Field("taskManager", "replicas") != nil && !r.HasJob() && !r.IsStandalone() {
		f.warn(specPath("taskManager", "replicas"), "has no effect on a native session cluster, which starts TaskManagers as jobs need them")
	}
	if r.Field("ingress") != nil {
		f.checkIngress(r.Text("ingress", "template"))
	}
	logFiles, _ := r.Field("logConfiguration").(map[string]any)
	for _, name := range sortedKeys(logFiles) {
		if allowed := []string{"log4j-console.properties", "logback-console.xml"}; !slices.Contains(allowed, name) {
			f.doubt(specPath("logConfiguration", name), "is not read; use %s", strings.Join(allowed, " or "))
		}
	}
	if r.HasJob() {
		f.checkStateDirectories(r, config)
	}
}

func (f *findings) checkImage(r *workload.Resource) {
	image, isSet := r.Field("image").(string)
	switch _, err := reference.ParseNormalizedNamed(image); {
	case isSet && image == "":
		f.warn(specPath("image"), "is empty, as after a variable that was not set")
	case isSet && err != nil:
		f.reject(specPath("image"), "cannot be %s, which is not an image's name and tag", quote(image))
	}
}

func (f *findings) checkIngress(template string) {
	at := specPath("ingress", "template")
	address := strings.NewReplacer("{{name}}", "name", "{{namespace}}", "namespace", "https://", "", "http://", "").Replace(template)
	host, _, _ := strings.Cut(address, "/") // The path is a regular expression, which may hold anything.
	if template == "" {
		f.reject(at, "is missing")
	} else if _, err := url.Parse("http://" + host); err != nil {
		f.reject(at, "must be a host, a path or both, such as flink.example.com/{{name}}, not %s", quote(template))
	}
}

func (f *findings) checkJob(r *workload.Resource, config flinkconf.Config) {
	if r.Field("taskManager", "replicas") == nil && r.Int(0, "job", "parallelism") < 1 {
		f.reject(specPath("job", "parallelism"), "must be set to at least 1")
	}
	f.checkParallelism(r, config)
	if jar, err := url.Parse(r.Text("job", "jarURI")); err != nil {
		f.reject(specPath("job", "jarURI"), "is not a valid URI")
	} else if jar.Scheme == "local" && jar.Host != "" {
		f.warn(specPath("job", "jarURI"), "has two slashes, so %s counts as a host and not as a folder; write local:///", quote(jar.Host))
	}
	if r.UpgradeMode() == "" && (config.Get(flinkconf.CheckpointDir) != "" || config.Get(flinkconf.SavepointDir) != "") {
		f.warn(specPath("job", "upgradeMode"), "is not set, so each upgrade will drop the job's state; set it to savepoint or last-state")
	}
}

func (f *findings) checkSessionJob(r *workload.Resource) {
	f.checkClusterName(specPath("deploymentName"), r.ClusterName())
	if !r.HasJob() {
		f.reject(specPath("job"), "is missing")
	}
	jar, err := url.Parse(r.Text("job", "jarURI"))
	switch at := specPath("job", "jarURI"); {
	case err != nil, *jar == url.URL{}, jar.Scheme == "https":
	case jar.Scheme == "":
		f.doubt(at, "needs a scheme, such as https:// or file://")
	case jar.Scheme == "local":
		f.warn(at, "is local://, but a session job's jar is not read from the cluster's image: the operator's pod fetches it, or the direct driver does")
	case f.lenient:
		f.warn(at, "is %s://; the operator's pod fetches the jar, and from 1.15 allows only https unless configured otherwise", jar.Scheme)
	}
}

// checkOnCluster applies the rules that need a session job's cluster, whose configuration the job inherits.
func (f *findings) checkOnCluster(job, cluster *workload.Resource) {
	if cluster.HasJob() {
		f.reject(specPath("deploymentName"), "names an application, which runs no other job; name a session cluster")
		return
	}
	f.checkStateDirectories(job, lo.Assign(cluster.Config(), job.Config()))
}

func (f *findings) checkAnnotations(annotations map[string]string) {
	for _, key := range []string{workload.RehearseMain, workload.ExpectProgress} {
		if value, set := annotations[key]; set && !slices.Contains([]string{"true", "false"}, strings.ToLower(value)) {
			f.reject(path{"metadata", "annotations", key}, `must be "true" or "false", not %s`, quote(value))
		}
	}
	if _, err := gate.ParseLines(annotations[workload.Gates]); err != nil {
		f.reject(path{"metadata", "annotations", workload.Gates}, "is wrong: %v", err)
	}
}
