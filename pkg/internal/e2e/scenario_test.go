//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// driver is a value of --driver.
type driver string

const (
	operator driver = "operator"
	direct   driver = "direct"
)

// patience only keeps a broken test from hanging; nothing is timed by it.
const patience = 3 * time.Minute

// scenario is one test's namespace, its user, and what was seen to happen there.
type scenario struct {
	t *testing.T
	// ctx ends after the namespace is cleaned up, unlike the test's own.
	ctx       context.Context
	driver    driver
	namespace string
	dir       string
	// kubeconfig is the one that the plugin gets.
	kubeconfig string
	// variables are added to its environment.
	variables []string
	logs      *podLogs
	lifetimes *lifetimes
	commands  []*command
}

// newScenario makes a namespace in which the plugin has only the Role that is shipped for the driver.
func newScenario(t *testing.T, d driver) *scenario {
	t.Helper()
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	t.Cleanup(cancel)
	s := &scenario{t: t, ctx: ctx, driver: d, dir: t.TempDir()}
	if d == operator && !s.hasCRDs() {
		t.Fatal("the cluster has no operator; add it with `scripts/lab/lab operator`")
	}
	namespace, err := cluster.core.CoreV1().Namespaces().Create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-"}}, metav1.CreateOptions{})
	s.must(err)
	s.namespace = namespace.Name
	t.Cleanup(s.cleanUp)
	s.observe()
	s.kubectl("apply", "-f", projectRoot+"/scripts/lab/job-account.yaml")
	s.actAs(string(d) + "-driver")
	return s
}

// inBothModes runs a story with a native ledger and with a standalone one.
func inBothModes(t *testing.T, d driver, release string, story func(*scenario, manifest)) {
	t.Helper()
	t.Parallel()
	for _, mode := range []string{"native", "standalone"} {
		t.Run(mode, func(t *testing.T) {
			s := inParallel(t, d)
			story(s, s.ledgerOn(release).with("spec.mode", mode))
		})
	}
}

// inParallel makes the scenario of a test that can share the cluster with others.
func inParallel(t *testing.T, d driver) *scenario {
	t.Helper()
	t.Parallel()
	return newScenario(t, d)
}

// check runs a named part of a longer story, and reports whether it passed.
func (s *scenario) check(name string, part func()) bool {
	parent := s.t
	defer func() { s.t = parent }()
	return parent.Run(name, func(t *testing.T) {
		s.t = t
		part()
	})
}

// step is a check that the rest of the story builds on.
func (s *scenario) step(name string, part func()) {
	if !s.check(name, part) {
		s.t.FailNow()
	}
}

// actAs gives the plugin a service account that holds only this Role from docs/roles.
func (s *scenario) actAs(role string) {
	s.t.Helper()
	if !s.exists("serviceaccount/" + role) {
		s.kubectl("apply", "-f", roleFile(role))
		s.kubectl("create", "serviceaccount", role)
		s.kubectl("create", "rolebinding", role, "--role=kubectl-flink-"+role, "--serviceaccount="+s.namespace+":"+role)
	}
	token, err := cluster.core.CoreV1().ServiceAccounts(s.namespace).CreateToken(s.ctx, role,
		&authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	s.must(err)
	s.useCredentials(&clientcmdapi.AuthInfo{Token: token.Status.Token})
	s.awaitRight("list", "pods")
}

// actAsAdmin gives the plugin every right.
func (s *scenario) actAsAdmin() { s.useCredentials(nil) }

// grantClusterRead adds the optional ClusterRole to the driver's Role.
func (s *scenario) grantClusterRead() {
	s.t.Helper()
	s.kubectl("apply", "--server-side", "-f", roleFile("cluster-read"))
	s.kubectl("create", "clusterrolebinding", s.namespace, "--clusterrole=kubectl-flink-cluster-read",
		fmt.Sprintf("--serviceaccount=%s:%s-driver", s.namespace, s.driver))
	s.awaitRight("list", "nodes")
}

func roleFile(role string) string { return filepath.Join(projectRoot, "docs", "roles", role+".yaml") }

func (s *scenario) awaitRight(verb, resource string) {
	s.t.Helper()
	s.await("the right to "+verb+" "+resource, func() bool {
		return exec.CommandContext(s.ctx, "kubectl", "--kubeconfig", s.kubeconfig, "auth", "can-i", verb, resource).Run() == nil
	})
}

// useCredentials writes the plugin's kubeconfig. Nil keeps the administrator's credentials.
func (s *scenario) useCredentials(user *clientcmdapi.AuthInfo) {
	s.t.Helper()
	config, err := clientcmd.LoadFromFile(cluster.kubeconfig)
	s.must(err)
	s.must(clientcmdapi.MinifyConfig(config))
	s.must(clientcmd.ResolveLocalPaths(config))
	current := config.Contexts[config.CurrentContext]
	current.Namespace = s.namespace
	if user != nil {
		config.AuthInfos[current.AuthInfo] = user
	}
	s.kubeconfig = filepath.Join(s.dir, "kubeconfig")
	s.must(clientcmd.WriteToFile(*config, s.kubeconfig))
}

// kubectl runs plain kubectl as the administrator, in the scenario's namespace unless another is given.
func (s *scenario) kubectl(args ...string) string {
	s.t.Helper()
	out, err := s.tryKubectl(args...)
	s.must(err)
	return out
}

func (s *scenario) tryKubectl(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "kubectl", append([]string{"--kubeconfig", cluster.kubeconfig, "--namespace", s.namespace}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// field reads a JSONPath of an object, such as field("deployment/ledger", ".spec.replicas").
func (s *scenario) field(object, path string) string {
	s.t.Helper()
	return s.kubectl("get", object, "-o", "jsonpath={"+path+"}")
}

func (s *scenario) exists(object string) bool {
	s.t.Helper()
	return s.kubectl("get", object, "--ignore-not-found", "-o", "name") != ""
}

// writeFile puts text in a new file, and returns its path.
func (s *scenario) writeFile(text string) string {
	s.t.Helper()
	file, err := os.CreateTemp(s.dir, "*.yaml")
	s.must(err)
	_, err = file.WriteString(text)
	s.must(err)
	s.must(file.Close())
	return file.Name()
}

func (s *scenario) await(what string, done func() bool) {
	s.t.Helper()
	err := wait.PollUntilContextTimeout(s.ctx, 200*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		s.t.Fatalf("gave up waiting for %s", what)
	}
}

func (s *scenario) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scenario) equal(what, got, want string) {
	s.t.Helper()
	if got != want {
		s.t.Fatalf("%s is %q, want %q", what, got, want)
	}
}
