package cli

import (
	"github.com/spf13/cobra"

	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/workload"
)

func newDoctor(a *app) *cobra.Command {
	var driver record.Driver
	cmd := &cobra.Command{
		Use:        "doctor [NAME]",
		SuggestFor: []string{"diagnose"},
		Short:      "Check the installation, and say how to mend it",
		Long: `Check what jobs depend on: the CRDs, the operator, its leader election, watched
namespaces and webhook, your rights, the job's service account, and the way to
Flink's REST API. With a name, it tries that job's own account and JobManager.

It changes nothing, skips what you may not see, and exits 3 if a check fails.`,
		Example: `  # Is this namespace ready for jobs without an operator?
  kubectl flink doctor --driver direct

  # Why does nothing happen to this job?
  kubectl flink doctor ledger`,
		Args:              atMostOneName,
		ValidArgsFunction: a.completeJob,
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		namespace, err := a.namespace()
		ref := workload.Ref{Namespace: namespace}
		if len(args) > 0 {
			ref, err = a.job(args[0])
		}
		if err != nil {
			return err
		}
		reader, err := a.reader()
		if err != nil {
			return err
		}
		checkup, err := a.inspector(reader).Doctor(cmd.Context(), ref, driver)
		if err != nil {
			return err
		}
		a.console.Checkup(checkup)
		return exitFor(cmd, checkup.Outcome, nil)
	}
	cmd.Flags().Var(oneOf(&driver, record.Operator, record.Direct), "driver",
		"The `DRIVER` to check for: operator (the default) or direct. A job is checked for its own")
	a.addOutputFlag(cmd.Flags())
	return cmd
}
