//go:build e2e

package e2e

import (
	"bufio"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// chaosKills is how many kills each driver must come through; make chaos sets it.
func chaosKills(t *testing.T) int {
	t.Helper()
	kills, err := strconv.Atoi(os.Getenv("CHAOS_KILLS"))
	if err != nil {
		t.Skip("make chaos runs this")
	}
	return kills
}

// chaosSeed picks the moments of the kills.
func chaosSeed(t *testing.T) uint64 {
	t.Helper()
	seed, err := strconv.ParseUint(os.Getenv("CHAOS_SEED"), 10, 64)
	if err != nil {
		seed = uint64(time.Now().Unix())
	}
	t.Logf("CHAOS_SEED=%d", seed)
	return seed
}

func TestChaosKills(t *testing.T) {
	kills, seed := chaosKills(t), chaosSeed(t)
	for i, d := range []driver{operator, direct} {
		for j, mode := range []string{"native", "standalone"} {
			t.Run(string(d)+"/"+mode, func(t *testing.T) {
				s := inParallel(t, d)
				s.surviveKills(s.ledger().with("spec.mode", mode), (kills+1)/2, rand.New(rand.NewPCG(seed, uint64(2*i+j))))
			})
		}
	}
	t.Run("direct/warm", func(t *testing.T) {
		s := inParallel(t, direct)
		s.surviveWarmKills(s.ledger(), (kills+1)/2, rand.New(rand.NewPCG(seed, 4)))
	})
}

// surviveKills kills upgrades, suspends and resumes, and their reruns too, and proves each hand-over.
func (s *scenario) surviveKills(m manifest, kills int, random *rand.Rand) {
	job := s.running(m)
	finish := func(moments []string, args ...string) {
		for _, i := range slices.Sorted(slices.Values(random.Perm(len(moments))[:min(len(moments), 3)])) {
			if kills > 0 && s.killAt(moments[i:], time.Duration(random.IntN(300))*time.Millisecond, args) {
				kills--
			}
		}
		s.flink(args...).exits(0)
	}
	// Each is the line after which a kill comes: a step's end is the moment when the next one writes.
	stopping := []string{"check: done", "stop: waiting", "stop: done"}
	starting := []string{"tear down: done", "start: done"}
	for round := 0; kills > 0; round++ {
		old := s.currentCluster()
		if round%3 == 2 {
			finish(append(slices.Clip(stopping), "tear down: waiting"), "suspend", "ledger")
			s.expectNoCluster()
			finish(starting, "resume", "ledger")
		} else {
			m = m.nextRelease()
			finish(slices.Concat(stopping, starting), "upgrade", "-f", s.file(m))
		}
		job.carriedOver()
		old.wasGoneBeforeItsSuccessor()
		s.equal("the image", s.runningImage(), m.image())
	}
	s.expectHealth("ledger", "healthy")
}

// killAt runs the plugin, sends it SIGKILL shortly after it prints one of the lines, and reports whether that hit it.
func (s *scenario) killAt(lines []string, delay time.Duration, args []string) bool {
	s.t.Helper()
	process := exec.CommandContext(s.ctx, "kubectl", append([]string{"flink"}, args...)...)
	process.Env = s.environment()
	stderr, err := process.StderrPipe()
	s.must(err)
	s.must(process.Start())
	var said []string
	for scanner := bufio.NewScanner(stderr); scanner.Scan(); {
		said = append(said, scanner.Text())
		if slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(scanner.Text(), line) }) {
			time.Sleep(delay)
			_ = process.Process.Kill() // It may have ended by itself.
			break
		}
	}
	_ = process.Wait() // The exit code is read from ProcessState.
	code := process.ProcessState.ExitCode()
	if code > 0 {
		s.t.Fatalf("%s exited %d:\n%s", args[0], code, strings.Join(said, "\n"))
	}
	if code < 0 {
		s.t.Logf("killed %s %s after %q", args[0], delay, said[len(said)-1])
	}
	return code < 0
}

// TestChaosOutages restarts the API server and the operator, so it runs while no other test does.
func TestChaosOutages(t *testing.T) {
	chaosKills(t)
	if os.Getenv("E2E_KUBECONFIG") != "" {
		t.Skip("only the lab's API server can be stopped")
	}
	scenarios := []*scenario{newScenario(t, operator), newScenario(t, direct)}
	jobs := []*job{scenarios[0].running(scenarios[0].ledger()), scenarios[1].running(scenarios[1].ledger())}
	images := []string{scenarios[0].ledger().nextRelease().image(), scenarios[0].ledger().image()}

	scenarios[0].step("the API server is away for 30 s", func() {
		var upgrades []*command
		for _, s := range scenarios {
			s.awaitOperatorSeesItRunning()
		}
		for _, s := range scenarios {
			upgrades = append(upgrades, s.flink("upgrade", "ledger", "--image", images[0], "--rehearse=false"))
		}
		for _, job := range jobs {
			job.s.await("the job to stop", func() bool { return job.lastRun().Stopped })
		}
		scenarios[0].must(exec.CommandContext(t.Context(), labScript, "pause-api", "30").Run())
		for i, upgrade := range upgrades {
			upgrade.succeeds()
			jobs[i].carriedOver()
		}
	})
	s, job := scenarios[0], jobs[0]
	s.step("the operator restarts", func() {
		upgrade := s.flink("upgrade", "ledger", "--image", images[1], "--rehearse=false")
		s.await("the job to stop", func() bool { return job.lastRun().Stopped })
		s.kubectl("delete", "pods", "--namespace=flink-operator", "--selector=app.kubernetes.io/name=flink-kubernetes-operator", "--wait=false")
		upgrade.succeeds()
		job.carriedOver()
	})
}
