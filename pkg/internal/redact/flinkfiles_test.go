package redact

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFlinkFiles(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"flink-conf.yaml", "b: 0.10 # as it was\na: 1\n", "b: 0.10 # as it was\na: 1\n"},
		{"flink-conf.yaml", "$internal.application.program-args: --token;'a;b';--in\n", "$internal.application.program-args: --token;***;--in\n"},
		{"config.yaml", "s3:\n  sse:\n    key: a\n", "s3:\n  sse:\n    key: '***'\n"},
		{"config.yaml", "$internal.application.program-args: [\"SET 'password' = 'a;b'\"]", "$internal.application.program-args:\n- SET 'password' = '***'\n"},
		{"taskmanager-pod-template.yaml", "annotations: {example.com/token: a}", "annotations:\n  example.com/token: '***'\n"},
		{"log4j.properties", "a: [b]", "a: [b]"},
	} {
		forget(t)
		if diff := cmp.Diff(c.want, FlinkFiles(map[string]string{c.name: c.text})[c.name]); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}
