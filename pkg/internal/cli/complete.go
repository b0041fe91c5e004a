package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/workload"
)

// completionTimeout is how long a tab key may wait for the cluster.
const completionTimeout = 3 * time.Second

// registerChoices completes each flag that takes one of a few words.
func registerChoices(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if choices := choicesOf(flag); len(choices) > 0 {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	})
}

// finder lists what may follow the arguments so far.
type finder func(ctx context.Context, args []string, typed string) ([]string, error)

// complete offers what the cluster has. Any failure offers nothing: a prompt is no place for an error.
func (a *app) complete(find finder) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		_ = a.applySettings(cmd.Flags())
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		candidates, _ := find(ctx, args, typed)
		offers := lo.FilterMap(candidates, func(candidate string, _ int) (string, bool) {
			return redact.Text(candidate), strings.HasPrefix(candidate, typed) && !strings.Contains(candidate, "\n")
		})
		return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// completeJob is for a command that takes one job.
func (a *app) completeJob(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.complete(a.findJobs)(cmd, args, typed)
}

func (a *app) findJobs(ctx context.Context, args []string, typed string) ([]string, error) {
	namespace, err := a.namespace()
	if err != nil {
		return nil, err
	}
	reader, err := a.reader()
	if err != nil {
		return nil, err
	}
	refs, err := reader.Select(ctx, namespace, "")
	return lo.Without(jobWords(refs, typed), args...), err
}

// jobWords are the jobs' names, or their TYPE/NAME once a type has been typed.
func jobWords(refs []workload.Ref, typed string) []string {
	word, _, hasType := strings.Cut(typed, "/")
	kind, _ := workload.ParseKind(word)
	var names []string
	for _, ref := range refs {
		if !hasType {
			names = append(names, ref.Name)
		} else if ref.Kind == kind {
			names = append(names, word+"/"+ref.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// completeFromHistory offers a part of the history of the job that the command names.
func (a *app) completeFromHistory(list func(*record.Record) []string) cobra.CompletionFunc {
	return a.complete(func(ctx context.Context, args []string, _ string) ([]string, error) {
		if len(args) == 0 {
			return nil, nil
		}
		_, history, err := a.history(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return list(history), nil
	})
}

func revisionOffers(history *record.Record) (offers []string) {
	for _, r := range slices.Backward(history.Revisions) {
		offers = append(offers, fmt.Sprintf("%d\t%s %s %s", r.Number, r.Time.Local().Format(time.DateTime), r.Verb, r.Outcome))
	}
	return offers
}

func savepointOffers(history *record.Record) (offers []string) {
	for _, s := range slices.Backward(history.Savepoints) {
		offers = append(offers, fmt.Sprintf("%s\t%s %s", s.Path, s.Time.Local().Format(time.DateTime), s.Verb))
	}
	return offers
}

func (a *app) findNamespaces(ctx context.Context, _ []string, _ string) ([]string, error) {
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	return lo.Map(lo.FromPtr(namespaces).Items, func(namespace corev1.Namespace, _ int) string { return namespace.Name }), err
}

func (a *app) findContexts(context.Context, []string, string) ([]string, error) {
	config, err := a.kubeconfig.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), err
}
