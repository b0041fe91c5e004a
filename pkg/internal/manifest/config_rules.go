package manifest

import (
	"strings"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/workload"
)

func settingPath(key string) path { return specPath("flinkConfiguration", key) }

// settingOf is the path of a setting under the name that the manifest uses.
func settingOf(config flinkconf.Config, key flinkconf.Key) path {
	return settingPath(lo.FindOrElse(key, key[0], func(name string) bool { return lo.HasKey(config, name) }))
}

func (f *findings) checkConfig(r *workload.Resource, config flinkconf.Config) {
	for _, misfit := range config.Misfits() {
		f.reject(settingPath(misfit.Key), "must be %s, not %s", misfit.Wanted, quote(misfit.Value))
	}
	f.checkKeyNames(r, config)
	f.checkSchemes(config)
	if r.IsSessionJob() {
		return
	}
	for _, key := range flinkconf.FromMetadata {
		if _, set := config[key]; set {
			f.reject(settingPath(key), "is not allowed, as it comes from the metadata; remove it")
		}
	}
	if key := flinkconf.RollbackOnFailure; config.Enabled(key) && !config.HA() {
		f.doubt(settingPath(key), "needs %s", flinkconf.HAType[0])
	}
	check, recovery := flinkconf.ClusterHealthCheck, flinkconf.JobManagerRecovery
	if config.Enabled(check) && strings.EqualFold(config[recovery], "false") {
		f.reject(settingPath(check), "needs %s, which is switched off", recovery)
	}
}

func (f *findings) checkKeyNames(r *workload.Resource, config flinkconf.Config) {
	for _, key := range sortedKeys(config) {
		if intended := Nearest(key, flinkconf.CostlySlips); intended != "" && intended != key && flinkconf.NewName(key) == key && config[intended] == "" {
			f.warn(settingPath(key), "is not a key that Flink knows; did you mean %s?", intended)
		}
	}
	major, minor := r.FlinkVersion()
	for _, rename := range flinkconf.Renames {
		value, hasNew := config[rename.New]
		old, hasOld := config[rename.Old]
		switch {
		case hasNew && hasOld && value != old:
			f.warn(settingPath(rename.Old), "and %s are one setting with two values; keep one", rename.New)
		case hasNew && !hasOld && major == 1 && minor < rename.Since:
			f.warn(settingPath(rename.New), "is ignored before Flink 1.%d; use %s", rename.Since, rename.Old)
		}
	}
}

// checkSchemes follows Flink's checkpoint storage, which takes no default scheme for these.
func (f *findings) checkSchemes(config flinkconf.Config) {
	for _, key := range []flinkconf.Key{flinkconf.CheckpointDir, flinkconf.SavepointDir} {
		dir := strings.TrimSpace(config.Get(key))
		if scheme, _ := flinkconf.CutScheme(dir); dir != "" && scheme == "" {
			f.doubt(settingOf(config, key), "needs a scheme, as in s3://BUCKET/DIR or file:///DIR")
		}
	}
}

func (f *findings) checkStateDirectories(r *workload.Resource, config flinkconf.Config) {
	require := func(at path, keys ...flinkconf.Key) {
		var missing []string
		for _, key := range keys {
			if strings.TrimSpace(config.Get(key)) == "" && !f.isExplained(specPath("flinkConfiguration")) {
				missing = append(missing, key[len(key)-1]) // Every version of Flink reads the oldest name.
			}
		}
		if len(missing) > 0 {
			f.doubt(at, "needs %s in flinkConfiguration", strings.Join(missing, " and "))
		}
	}
	if mode := r.UpgradeMode(); mode == workload.Savepoint {
		require(specPath("job", "upgradeMode"), flinkconf.CheckpointDir, flinkconf.SavepointDir)
	} else if mode == workload.LastState {
		require(specPath("job", "upgradeMode"), flinkconf.CheckpointDir)
	}
	if r.Field("job", "savepointTriggerNonce") != nil {
		require(specPath("job", "savepointTriggerNonce"), flinkconf.SavepointDir)
	}
	for _, key := range flinkconf.TakeSavepoints {
		if config[key] != "" {
			require(settingPath(key), flinkconf.SavepointDir)
		}
	}
}
