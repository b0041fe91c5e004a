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
		{"flink-conf.yaml", "url: jdbc:mysql://me:Winter2024#@db/x\ntoken: a\n", "token: '***'\nurl: jdbc:mysql://me:***@db/x\n"},
		{"flink-conf.yaml", "name: a\u0080b\ntoken: a\n", "name: \"a\\x80b\"\ntoken: '***'\n"},
		{"config.yaml", "mode: off\ntoken: a\ntoken: b\nversion: 1.20\n", "mode: \"off\"\ntoken: '***'\nversion: \"1.20\"\n"},
		{"config.yaml", "db:\n  password:\n    name: prod\n    value: a\n", "db:\n  password:\n    name: prod\n    value: '***'\n"},
		{"config.yaml", "", ""},
		{"log4j.properties", "a: [b]", "a: [b]"},
	} {
		forget(t)
		if diff := cmp.Diff(c.want, FlinkFiles(map[string]string{c.name: c.text})[c.name]); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}
