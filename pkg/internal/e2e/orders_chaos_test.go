//go:build e2e

package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/outcome"
)

// What Flink logs as it begins to stop a job with a savepoint, and to restore a task's state.
const (
	stopBegins    = "Triggering stop-with-savepoint"
	restoreBegins = "switched from DEPLOYING to INITIALIZING"
)

// TestChaosOrders kills each kind of Flink process once in a stop and once in a restore, under each driver.
func TestChaosOrders(t *testing.T) {
	chaosKills(t)
	needServices(t)
	seed := chaosSeed(t)
	for i, d := range []driver{operator, direct} {
		t.Run(string(d), func(t *testing.T) {
			s, random := inParallel(t, d), rand.New(rand.NewPCG(seed, uint64(i)))
			o := s.orders()
			s.step("deploy", o.deploy)
			for _, victim := range []string{"taskmanager", "jobmanager"} {
				s.step(victim+" in a stop", func() { o.surviveKill(victim, stopBegins, random) })
				s.step(victim+" in a restore", func() { o.surviveKill(victim, restoreBegins, random) })
			}
			o.endsExact()
		})
	}
}

// surviveKill has the kill hit an upgrade, or else a suspend or the resume after it.
func (o *orders) surviveKill(victim, moment string, random *rand.Rand) {
	s := o.s
	commands := [][]string{{"suspend", "orders"}, {"resume", "orders"}}
	if random.IntN(2) == 0 {
		commands = [][]string{{"upgrade", "-f", s.file(o.release("savepoint"))}}
	}
	delay := time.Duration(random.IntN(300)) * time.Millisecond
	logged, killed := s.logs.watchFor(moment), false
	for _, args := range commands {
		c := s.flink(args...)
		if !killed && c.runsUntil(logged) {
			time.Sleep(delay)
			s.killProcesses(victim)
			s.t.Logf("killed the %s %s after %q", victim, delay, moment)
			killed = true
		}
		o.seeThrough(c, args)
	}
	if !killed {
		s.t.Fatalf("Flink never logged %q", moment)
	}
	o.runsGoodRelease()
}

// seeThrough does what a user would until the command succeeds: it takes the advice to unstick, or else lets
// Flink recover, and runs the command again. It never consents to older state.
func (o *orders) seeThrough(c *command, args []string) {
	s := o.s
	for range 4 {
		if c.exits(0, 3, 5).exitCode() == 0 {
			return
		}
		r := c.result()
		s.t.Logf("%s: %s; next: %q", r.Cause.Code, r.Cause.Message, r.Next)
		if r.Cause.Code == "" || r.Cause.Code == outcome.Unexpected {
			s.t.Fatal("the failure has no clear cause")
		}
		if slices.ContainsFunc(r.Next, func(next string) bool { return strings.Contains(next, "unstick orders") }) {
			s.flink("unstick", "orders", "--yes").exits(0)
		} else {
			s.flink("wait", "orders", "--for=running", "--timeout=90s").exits(0, 3, 124)
		}
		c = s.flink(args...)
	}
	c.exits(0)
}

// runsUntil reports whether this happens before the command ends.
func (c *command) runsUntil(happened func() bool) bool {
	for !happened() {
		select {
		case <-c.ended:
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

// watchFor returns a function that reports whether a pod has logged this text since the last look.
func (p *podLogs) watchFor(text string) func() bool {
	read := map[*containerLog]int{}
	look := func() (found bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, log := range p.logs {
			found = found || slices.ContainsFunc(log.lines[read[log]:], func(line string) bool { return strings.Contains(line, text) })
			read[log] = len(log.lines)
		}
		return found
	}
	look()
	return look
}

// killProcesses sends SIGKILL to the namespace's JobManagers or TaskManagers. Deleting their pods would let them shut down.
func (s *scenario) killProcesses(component string) {
	s.t.Helper()
	running, err := cluster.core.CoreV1().Pods(s.namespace).List(s.ctx, metav1.ListOptions{
		LabelSelector: "component=" + component, FieldSelector: "status.phase=Running",
	})
	s.must(err)
	if len(running.Items) == 0 {
		s.t.Fatalf("no %s is running", component)
	}
	for _, pod := range running.Items {
		container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
		_, err := lab(s.ctx, "exec", "ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", container)
		s.must(err)
	}
}
