package inspect

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/workload"
)

func collecting(texts *[]string) *logReader {
	return newLogReader(nil, logSource{pod: &corev1.Pod{}}, func(line Line) error {
		*texts = append(*texts, line.Text)
		return nil
	})
}

func stamped(when time.Time, text string) string {
	return when.Format(time.RFC3339Nano) + " " + text + "\n"
}

func TestEachLineIsShownOnceWhereverTheConnectionBreaks(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var times []time.Time
		var want, got []string
		for now := time.Unix(1e9, 0); len(times) < 30; now = now.Add(time.Duration(random.IntN(3)) * 300 * time.Millisecond) {
			times, want = append(times, now), append(want, fmt.Sprint("line ", len(times)))
		}
		reader := collecting(&got)
		for attempt := range 6 {
			var served strings.Builder
			for i, when := range times {
				if !when.Before(reader.newest.Truncate(time.Second)) {
					served.WriteString(stamped(when, want[i]))
				}
			}
			var stream io.Reader = strings.NewReader(served.String())
			if attempt < 5 {
				stream = io.MultiReader(io.LimitReader(stream, random.Int64N(400)), iotest.ErrReader(io.ErrUnexpectedEOF))
			}
			if err := reader.consume(stream); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %q", seed, got)
		}
	}
}

func TestLinesAreMasked(t *testing.T) {
	var log strings.Builder
	for _, text := range []string{"s3.secret-key: hunter2hunter2", "-----BEGIN RSA PRIVATE KEY-----", "MIIEpAIBAAKCAQEA", "-----END RSA PRIVATE KEY-----", "\x1b[2Jafter"} {
		log.WriteString(stamped(time.Unix(1e9, 0), text))
	}
	var got []string
	if err := collecting(&got).consume(strings.NewReader(log.String())); err != nil {
		t.Fatal(err)
	}
	if all := strings.Join(got, "\n"); strings.Contains(all, "hunter2") || strings.Contains(all, "MIIE") || got[len(got)-1] != "after" {
		t.Errorf("got %q", got)
	}
}

func TestNoLineDependsOnACredentialOfTheJob(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 0))
	alphabets := []string{"abcdefghijklmnopqrstuvwxyz", "0123456789", "abcXYZ019+/=", `!"#$%&'()+,-./:;<=>?@[\]^_{|}~`, "äß日本語🔑é"}
	shapes := []string{"login failed for § at db", "Loading configuration property: db.password, §", "   -Ddb.password=§", "    §", "bad URL jdbc:mysql://me:§@db/a"}
	for round := range 500 {
		alphabet := []rune(alphabets[round%len(alphabets)])
		credential := string(lo.Times(6+random.IntN([]int{3, 40, 400}[round%3]), func(int) rune { return alphabet[random.IntN(len(alphabet))] }))
		redact.Remember(map[string]any{"flinkConfiguration": map[string]any{"db.password": credential}})
		for _, shape := range shapes {
			var got []string
			err := collecting(&got).consume(strings.NewReader(stamped(time.Unix(1e9, 0), strings.ReplaceAll(shape, "§", credential))))
			if want := strings.ReplaceAll(shape, "§", redact.Mask); err != nil || !slices.Equal(got, []string{want}) {
				t.Fatalf("with %q: got %q and %v, want %q", credential, got, err, want)
			}
		}
	}
}

func TestSources(t *testing.T) {
	pod := func(name, component string) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{kube.ComponentLabel: component}},
			Spec:       corev1.PodSpec{InitContainers: []corev1.Container{{Name: "fetch"}, {Name: "mesh", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}},
			Status: corev1.PodStatus{
				InitContainerStatuses: []corev1.ContainerStatus{{Name: "fetch"}, {Name: "mesh"}},
				ContainerStatuses:     []corev1.ContainerStatus{{Name: workload.MainContainer}, {Name: "shipper"}},
			},
		}
	}
	cluster := kube.Cluster{Pods: []*corev1.Pod{pod("a", kube.TaskManager), pod("b", kube.JobManager)}}
	for options, want := range map[LogOptions]string{
		{}:                            "b/fetch b a/fetch a",
		{Component: kube.TaskManager}: "a/fetch a",
		{Container: "shipper"}:        "b/shipper a/shipper",
	} {
		var got []string
		for _, source := range options.sources(cluster) {
			got = append(got, Line{Pod: source.pod.Name, Container: source.status.Name}.Source())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v: got %q, want %q", options, got, want)
		}
	}
}
