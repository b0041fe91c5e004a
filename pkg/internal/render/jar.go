package render

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// UserLibDir holds the jars that Flink puts on an application's class path unasked.
const UserLibDir = "/opt/flink/usrlib"

// jar is where the job's code is, or nil if the manifest names none.
func (s *spec) jar() *url.URL {
	text := s.Text("job", "jarURI")
	if text == "" {
		return nil
	}
	jar, err := url.Parse(text)
	if err != nil || jar.Scheme == "" {
		s.problem("spec.job.jarURI must be a URI with a scheme, as in local:///opt/flink/usrlib/job.jar")
		return nil
	}
	return jar
}

func inImage(jar *url.URL) bool { return jar.Scheme == "local" || jar.Scheme == "file" }

// isPython uses Flink's own test. Flink then finds the driver's jar by itself.
func (s *spec) isPython() bool {
	return strings.HasSuffix(s.config[entryClassKey], "PythonDriver") ||
		slices.ContainsFunc(s.Args(), func(arg string) bool {
			return slices.Contains([]string{"-py", "--python", "-pym", "--pyModule"}, arg)
		})
}

// takesJarOption reports whether a standalone JobManager is told its jar with --jars, and not through the class path.
func (s *spec) takesJarOption() bool { return s.jar() != nil && s.since(1, 19) && !s.isPython() }

// jarOnClassPath reports whether a standalone cluster finds its jar through pipeline.classpaths. It reads usrlib unasked.
func (s *spec) jarOnClassPath() bool {
	jar := s.jar()
	return s.IsStandalone() && jar != nil && !s.takesJarOption() && inImage(jar) && !strings.HasPrefix(jar.Path, UserLibDir+"/")
}

func (c *cluster) configureJar() {
	jar := c.jar()
	if jar == nil {
		return
	}
	fetched := !inImage(jar) && !c.isPython()
	switch {
	case fetched && !c.since(1, 19):
		c.problem("Flink fetches a remote spec.job.jarURI only from 1.19 on: put the jar in the image, or fetch it in an init container")
	case fetched && jar.Scheme == "http" && !c.config.Enabled("user.artifacts.raw-http-enabled"):
		c.problem("Flink fetches spec.job.jarURI over plain HTTP only with user.artifacts.raw-http-enabled: true")
	}

	switch {
	case !c.IsStandalone():
		c.config["pipeline.jars"] = legacyList([]string{c.Text("job", "jarURI")})
	case c.jarOnClassPath():
		file := url.URL{Scheme: "file", Path: jar.Path}
		c.config[classPathsKey] = legacyList(append([]string{file.String()}, c.list(classPathsKey)...))
	}
}

// mountJarDirs gives the JobManager the directories that it needs to find or fetch the jar.
func (c *cluster) mountJarDirs(pod *corev1.PodTemplateSpec) {
	c.mountScratch(pod, "user-artifacts-volume", cmp.Or(c.config["user.artifacts.base-dir"], "/opt/flink/artifacts"))
	if c.jarOnClassPath() && c.config[entryClassKey] == "" {
		// Flink 1.18 searches pipeline.classpaths for a main class only if this directory exists.
		c.mountScratch(pod, "user-lib-dir", UserLibDir)
	}
}

// mountScratch adds an empty directory, unless the pod template has a volume at, in or around it.
func (c *cluster) mountScratch(pod *corev1.PodTemplateSpec, name, dir string) {
	within := func(inner, outer string) bool {
		return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
	}
	overlaps := func(m corev1.VolumeMount) bool { return within(m.MountPath, dir) || within(dir, m.MountPath) }
	if !slices.ContainsFunc(mainContainer(pod).VolumeMounts, overlaps) {
		c.mount(pod, name, dir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	}
}
