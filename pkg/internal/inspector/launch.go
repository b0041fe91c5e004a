package inspector

import (
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"kubectl-flink/pkg/internal/flinkconf"
)

const (
	// ScratchDir is where the inspector's container needs an empty, writable volume.
	ScratchDir = "/kubectl-flink/scratch"
	// StagingDir needs one too. What is written there must also show in Flink's conf directory.
	StagingDir = "/kubectl-flink/conf"

	jarVariable  = "KUBECTL_FLINK_JAR"
	fileVariable = "KUBECTL_FLINK_FILE_"
	// longestVariable is what Linux takes, less room for the name.
	longestVariable = 128<<10 - 64
)

// stageScript turns variables into files, since the inspector may create nothing but its pod.
// Its arguments are the names of the files, then --, then the command to go on with.
const stageScript = `umask 022
printf %s "$` + jarVariable + `" | base64 -d >` + ScratchDir + `/inspector.jar || exit
unset ` + jarVariable + `
for ((i = 0; $# > 0; i++)); do
	name=$1 variable=` + fileVariable + `$i
	shift
	[ "$name" = -- ] && break
	printf %s "${!variable}" >"` + StagingDir + `/$name" || exit
	unset "$variable"
done
exec "$@"`

//go:embed start.sh
var startScript string

// Setting is how a JobManager is configured.
type Setting struct {
	// EntryPoint is the image's, and runs whatever command it is given.
	EntryPoint string
	ConfDir    string
	// Files are the content of ConfDir.
	Files map[string]string
	// Overflow holds, as key=value, the settings that those files cannot.
	Overflow []string
	Config   flinkconf.Config
}

// Launch is how a container runs the inspector. Nothing in it is escaped for Kubernetes yet.
type Launch struct {
	// Stage is a command that writes the jar and the configuration, and then runs the command that follows it, if any.
	Stage []string
	// Start is the command that runs the inspector once they are there.
	Start []string
	// StageVariables are what Stage needs, and Request is the value of RequestVariable.
	StageVariables map[string]string
	Request        string
}

// NewLaunch prepares one run.
func NewLaunch(setting Setting, request Request) (Launch, error) {
	names := slices.Sorted(maps.Keys(setting.Files))
	launch := Launch{
		Stage: slices.Concat([]string{"bash", "-c", stageScript, "stage"}, names, []string{"--"}),
		Start: append([]string{
			setting.EntryPoint, "bash", "-c", startScript, "inspector",
			ScratchDir, setting.ConfDir, setting.Config[flinkconf.JavaHome], setting.Config[flinkconf.HadoopConfDir],
		}, setting.Overflow...),
		StageVariables: map[string]string{jarVariable: base64.StdEncoding.EncodeToString(Jar)},
	}
	for i, name := range names {
		if len(setting.Files[name]) > longestVariable {
			return Launch{}, fmt.Errorf("the job's %s is too large to pass to a pod", name)
		}
		launch.StageVariables[fileVariable+strconv.Itoa(i)] = setting.Files[name]
	}
	var err error
	if launch.Request, err = request.encode(); err != nil {
		return Launch{}, err
	}
	if len(launch.Request) > longestVariable {
		return Launch{}, errors.New("the request is too large to pass to a pod")
	}
	return launch, nil
}
