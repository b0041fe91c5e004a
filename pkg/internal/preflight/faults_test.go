package preflight

import (
	"errors"
	"strings"
	"testing"

	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/probe"
)

func failing(parts ...inspector.Part) *probe.Started {
	started := &probe.Started{}
	for _, part := range parts {
		started.Faults = append(started.Faults, inspector.Fault{Part: part})
	}
	return started
}

func TestAFaultCountsOnlyWhereThePresentReleaseDoesBetter(t *testing.T) {
	built := func(lacks ...string) *probe.Started {
		return &probe.Started{Rehearsal: inspector.Rehearsal{Graph: &inspector.Graph{}}, Lacks: lacks}
	}
	for name, test := range map[string]struct {
		part    inspector.Part
		lacks   []string
		control *probe.Started
		err     error
		excuse  string
	}{
		"it builds its job":                   {inspector.Main, nil, built(), nil, ""},
		"there is none":                       {inspector.Main, nil, nil, nil, ""},
		"both lack the same sidecar":          {inspector.Main, []string{"sidecar logs"}, built("sidecar logs"), nil, ""},
		"its main() fails, but not its load":  {inspector.Load, nil, failing(inspector.Main), nil, ""},
		"sizes need no sidecar":               {inspector.Memory, []string{"sidecar logs"}, nil, nil, ""},
		"another directory fails for it":      {probe.HAData, nil, failing(probe.Savepoints), nil, "no better"},
		"it fails too":                        {inspector.Main, nil, failing(inspector.Main), nil, "no better"},
		"its main() may not run":              {inspector.Main, nil, failing(), nil, "no better"},
		"it never gets that far":              {inspector.Factory, nil, failing(inspector.Fetch), nil, "no better"},
		"its entry point fails":               {probe.Checkpoints, nil, failing(inspector.EntryPoint), nil, "no better"},
		"it cannot be tried":                  {inspector.Main, nil, nil, errors.New("no node"), "no node"},
		"only the new release has a sidecar":  {inspector.Main, []string{"sidecar tokens"}, built(), nil, "sidecar tokens"},
		"a new job's pod lacks something too": {inspector.EntryPoint, []string{"volume data"}, nil, nil, "volume data"},
	} {
		excuse := excuseFor(inspector.Fault{Part: test.part}, &probe.Started{Lacks: test.lacks}, test.control, test.err)
		if !strings.Contains(excuse, test.excuse) || test.excuse == "" && excuse != "" {
			t.Errorf("%s: the excuse is %q", name, excuse)
		}
	}
}

func TestACauseComesBeforeWhatFollowsFromIt(t *testing.T) {
	ordered := byCause(failing(probe.Savepoints, inspector.Main, inspector.Factory).Faults)
	if len(ordered) != 3 || ordered[0].Part != inspector.Factory || ordered[1].Part != inspector.Main {
		t.Errorf("got %+v", ordered)
	}
}

func TestAStoreOutOfReachCountsOnlyWhereAnotherWasReached(t *testing.T) {
	for message, offline := range map[string]bool{"ConnectException: Connection refused": true, "AmazonS3Exception: Forbidden": false} {
		fault := inspector.Fault{Part: probe.Checkpoints, Message: message}
		if excuse := excuseFor(fault, failing(), failing(), nil); (excuse != "") != offline {
			t.Errorf("%s, beside a release on a volume: the excuse is %q", message, excuse)
		}
		if excuse := excuseFor(fault, failing(), &probe.Started{Online: true}, nil); excuse != "" {
			t.Errorf("%s: the excuse is %q", message, excuse)
		}
	}
}
