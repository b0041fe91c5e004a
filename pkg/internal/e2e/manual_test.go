//go:build e2e

package e2e

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// blocks are the fenced blocks of one language in a page of the manual.
func (s *scenario) blocks(page, language string) (found []string) {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(projectRoot, page))
	s.must(err)
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	return found
}

// shell runs a line as a user would, in the scenario's folder and with none of the tests' settings.
func (s *scenario) shell(line string) (output string, code int) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, 2*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", line)
	cmd.Dir, cmd.Env = s.dir, slices.DeleteFunc(s.environment(), func(variable string) bool { return strings.HasPrefix(variable, "KUBECTL_FLINK_") })
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		s.must(err)
	}
	s.t.Logf("$ %s\n%s", line, out)
	return string(out), cmd.ProcessState.ExitCode()
}

// tutorialCommand is a line with its continuations, and the exit code that a comment gives it.
var tutorialCommand = regexp.MustCompile(`(?m)^kubectl (?:.*\\\n)*.*?(?:# exits (\d+))?$`)

func TestTutorial(t *testing.T) {
	needServices(t)
	s := inParallel(t, operator)
	s.actAsAdmin()
	job, script := s.job("ledger"), strings.Join(s.blocks("docs/tutorial.md", "sh"), "")
	// What the ledger's own log must show after a command with these words.
	witnesses := map[string]func(){
		"flink deploy -f ledger.yaml":  job.startedEmpty,
		"flink upgrade ledger --image": func() { job.carriedOver() },
		"--uid, total":                 job.didNotStartAgain,
		"flink rollback":               job.cameBack,
		"flink delete":                 func() { s.expectDeleted("ledger") },
	}
	for _, command := range tutorialCommand.FindAllStringSubmatch(script, -1) {
		want, _ := strconv.Atoi(command[1])
		output, code := s.shell(command[0])
		if code != want || strings.Contains(command[0], "ledger.yaml") && strings.Contains(output, "warning:") {
			t.Fatalf("it exits %d, want %d, and no warning about the manifest", code, want)
		}
		if strings.Contains(command[0], "flink rollback") && !strings.Contains(output, "read again") {
			t.Error("the rollback does not warn that records are read again")
		}
		for words, witness := range witnesses {
			if strings.Contains(command[0], words) {
				witness()
				delete(witnesses, words)
			}
		}
	}
	if len(witnesses) > 0 {
		t.Fatalf("the tutorial lacks these commands: %v", witnesses)
	}
	written, _ := s.shell("cat ledger.yaml")
	s.equal("the manifest", written, s.blocks("docs/tutorial.md", "yaml")[0])
	for _, command := range tutorialCommand.FindAllString(strings.Join(s.blocks("README.md", "sh"), ""), -1) {
		if strings.HasPrefix(command, "kubectl flink ") && strings.Contains(command, "ledger") && !strings.Contains(script, command) {
			t.Errorf("the tutorial does not run the README's %s", command)
		}
	}
}

func TestHelmHook(t *testing.T) {
	labOnly(t)
	const image = "lab.local/kubectl-flink:hook"
	archive := filepath.Join(t.TempDir(), "image.tar")
	// A version of its own keeps Git out of it.
	if out, err := exec.CommandContext(t.Context(), "make", "-C", projectRoot, "image", "VERSION=hook", "IMAGE="+image, "IMAGE_FILE="+archive).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	helm, err := exec.CommandContext(t.Context(), projectRoot+"/scripts/tool.sh", "--path", "helm").Output()
	s := inParallel(t, operator)
	s.must(err)
	_, err = lab(s.ctx, "exec", "ctr", "-n", "k8s.io", "images", "import", archive)
	s.must(err)
	s.actAsAdmin()

	// The account and the hook are those that the manual prints.
	for _, block := range s.blocks("docs/pipelines.md", "sh") {
		if strings.Contains(block, "serviceaccount flink-proof") {
			root, err := filepath.Abs(projectRoot)
			s.must(err)
			_, code := s.shell("set -e; cd " + strconv.Quote(root) + "\n" + block)
			s.equal("the exit code", strconv.Itoa(code), "0")
		}
	}
	hooks := slices.DeleteFunc(s.blocks("docs/pipelines.md", "yaml"), func(block string) bool { return !strings.Contains(block, "helm.sh/hook") })
	m := s.ledger()
	s.must(os.MkdirAll(s.dir+"/chart/templates", 0o700))
	s.must(os.Rename(s.writeFile("{apiVersion: v2, name: ledger, version: 1.0.0}"), s.dir+"/chart/Chart.yaml"))
	s.must(os.Rename(s.writeFile(hooks[0]), s.dir+"/chart/templates/hook.yaml"))
	s.must(os.Rename(s.file(m.with("spec.image", "{{ .Values.image }}")), s.dir+"/chart/templates/ledger.yaml"))
	release := func(jobImage string) string {
		_, code := s.shell(strings.TrimSpace(string(helm)) + " upgrade --install ledger chart --set image=" + jobImage + " --set pluginImage=" + image)
		return strconv.Itoa(code)
	}

	job := s.job("ledger")
	s.equal("Helm's exit code for a good release", release(m.image()), "0")
	if len(job.runs()) != 1 {
		t.Fatal("Helm ended before the job ran")
	}
	job.startedEmpty()
	s.equal("the revision that the hook has put on record", strconv.Itoa(s.flink("status", "ledger").exits(0).result().Revision), "1")
	s.equal("Helm's exit code for a bad release", release(cluster.images+":absent"), "1")
	if log := s.kubectl("logs", "job/ledger-proof"); !strings.Contains(log, "cannot pull image") {
		t.Fatalf("the hook does not name the cause:\n%s", log)
	}
	s.start("history", "ledger", "--check-storage=false").exits(0).saying("succeeded", "live changed: image")
}
