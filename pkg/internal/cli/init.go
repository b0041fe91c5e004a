package cli

import (
	"path/filepath"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubectl-flink/pkg/internal/manifest"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/starter"
	"kubectl-flink/pkg/internal/workload"
)

func newInit(a *app) *cobra.Command {
	var request starter.Request
	cmd := &cobra.Command{
		Use:        "init NAME --image I --state-dir URL --jar|--python|--sql FILE",
		SuggestFor: []string{"new", "generate", "scaffold"},
		Short:      "Print a first manifest for a jar, Python or SQL job",
		Long: `Print a manifest that is fit for production: savepoint upgrades, retained
checkpoints, high availability, RocksDB, and the plugin for the state's store.
It needs no cluster. Save it, read it, and deploy it.

A jar must be in the image, or at a URL. A Python or SQL file goes into a
ConfigMap. SQL comes with a runner, so a stock Flink image with the connectors
will do.`,
		Example: `  kubectl flink init orders --image shop/orders:1 --flink-version 1.20 \
    --jar /opt/flink/usrlib/orders.jar --state-dir s3://shop/flink

  # SQL, with the store's credentials in a Secret
  kubectl flink init counts --image flink:1.20.1 --sql counts.sql \
    --state-dir s3://shop/flink --secret s3 --set job.parallelism=4`,
		Args:              oneName,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.Var(filled(&request.Image), "image", "The `IMAGE`, which is built on Flink's own")
	flags.Var(filled(&request.Jar), "jar", "The jar's `PATH` in the image, or its URL")
	flags.Var(filled(&request.Python), "python", "A PyFlink program's `FILE`")
	flags.Var(filled(&request.SQL), "sql", "A `FILE` of SQL statements")
	flags.Var(filled(&request.StateDir), "state-dir", "The `URL` under which the job gets a folder for its state: s3, gs, abfss, oss, hdfs, or file for a new volume")
	flags.Var(filled(&request.FlinkVersion), "flink-version", "The image's `VERSION` of Flink. The default is what its tag says, or "+starter.UsualVersion)
	flags.Var(filled(&request.Secret), "secret", "Give the pods the variables in the Secret with this `NAME`")
	setFlag(flags, &request.Assignments)
	flags.BoolVar(&request.WithCredentials, "with-credentials", false, "Print the manifest even if it holds a credential")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if request.Name = args[0]; flags.Changed("namespace") {
			request.Namespace, _ = flags.GetString("namespace")
		}
		if err := a.completeRequest(&request); err != nil {
			return err
		}
		written, err := starter.Write(request)
		if err != nil {
			return err
		}
		bundle, err := manifest.Read(cmd.Context(), manifest.Source{Filenames: []string{"-"}, Stdin: strings.NewReader(written.Text), Unsaved: true})
		if err != nil {
			return err
		}
		a.console.File(written.Text)
		lo.ForEach(bundle.Warnings, func(warning string, _ int) { a.console.Warn(warning) })
		lo.ForEach(written.Notes, func(note string, _ int) { a.console.Note(note) })
		return nil
	}
	return cmd
}

// completeRequest checks the flags, and puts a program's text in place of its file's name.
func (a *app) completeRequest(request *starter.Request) error {
	switch programs := lo.Compact([]string{request.Jar, request.Python, request.SQL}); {
	case len(programs) != 1:
		return usage("init needs one program: --jar PATH, --python FILE or --sql FILE")
	case request.Image == "":
		return usage("init needs --image, such as flink:%s or one that is built on it", starter.UsualVersion)
	case request.StateDir == "":
		return usage("init needs --state-dir, such as s3://BUCKET/flink, to keep the job's state in")
	}
	for flag, file := range map[string]string{"--jar": request.Jar, "--python": request.Python, "--sql": request.SQL} {
		if meant := flagFor(file); meant != "" && meant != flag {
			return usage("%s does not take a %s file; did you mean %s?", flag, filepath.Ext(file), meant)
		}
	}
	if request.Secret != "" && len(validation.IsDNS1123Subdomain(request.Secret)) > 0 {
		return usage("that is not the name of a Secret (--secret), which has only small letters, digits, - and dots; make one with kubectl create secret")
	}
	for _, program := range []*string{&request.Python, &request.SQL} {
		if file := *program; file != "" {
			text, err := manifest.ReadText(file)
			if err != nil {
				return err
			}
			if *program = text; strings.TrimSpace(text) == "" {
				return usage("%s is empty", file)
			}
		}
	}
	return a.checkAssignments(request.Assignments)
}

// flagFor is the flag of init that takes a file with this name, or "".
func flagFor(file string) string {
	return map[string]string{".jar": "--jar", ".py": "--python", ".sql": "--sql"}[strings.ToLower(filepath.Ext(file))]
}

// pointToInit refuses a program where a manifest is wanted.
func pointToInit(files []string) error {
	for _, file := range files {
		if flag := flagFor(file); flag != "" {
			return outcome.Invalid.Errorf(outcome.InvalidManifest, "%s is a program, and -f takes a manifest; init writes one for it", file).
				Then(workload.CommandLine("kubectl", "flink", "init", "NAME", flag, file, "--image", "IMAGE", "--state-dir", "URL"))
		}
	}
	return nil
}
