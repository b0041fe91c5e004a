package inspector

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode"
)

func TestRequestIsASCIIAndReadsBack(t *testing.T) {
	request := Request{Stat: []string{"s3://état/🦊 \"$(HOME)\"\n"}}
	text, err := request.encode()
	var back Request
	if err := errors.Join(err, json.Unmarshal([]byte(text), &back)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(back, request) || strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		t.Errorf("%s reads back as %+v", text, back)
	}
}

func TestAnswerIn(t *testing.T) {
	request := Request{Stat: []string{"/a"}}
	for log, want := range map[string]string{
		"Linking a plugin\n" + AnswerPrefix + `{"stat":[{}]}` + "\nmore\n": "",
		"Linking a plugin\n":                              "no answer",
		"echo " + AnswerPrefix + `{"stat":[{}]}` + "\n":   "no answer",
		AnswerPrefix + `{"stat":[{`:                       "no answer",
		AnswerPrefix + `{"stat":[{` + "\n":                "cannot be read",
		AnswerPrefix + "{}\n":                             "does not match",
		AnswerPrefix + `{"stat":[{}],"list":[{}]}` + "\n": "does not match",
	} {
		answer, err := request.AnswerIn(log)
		if want == "" && (err != nil || len(answer.Stat) != 1) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %+v, %v; want %q", log, answer, err, want)
		}
	}
}

func TestWhatLinuxWouldNotPassIsRefused(t *testing.T) {
	long := strings.Repeat("x", longestVariable+1)
	if _, err := NewLaunch(Setting{Files: map[string]string{"config.yaml": long}}, Request{}); err == nil {
		t.Error("a long configuration is accepted")
	}
	if _, err := NewLaunch(Setting{}, Request{Stat: []string{long}}); err == nil {
		t.Error("a long request is accepted")
	}
	launch, err := NewLaunch(Setting{}, Request{})
	if size := len(launch.StageVariables[jarVariable]); err != nil || size == 0 || size > longestVariable {
		t.Errorf("the jar takes %d bytes of a variable, %v", size, err)
	}
}

func TestJarFitsThisPackage(t *testing.T) {
	jar, err := zip.NewReader(bytes.NewReader(Jar), int64(len(Jar)))
	if err != nil {
		t.Fatal(err)
	}
	for class, words := range map[string][]string{PrimerClass: {"main"}, "kubectlflink.Inspector": {RequestVariable, AnswerPrefix}} {
		file, err := jar.Open(strings.ReplaceAll(class, ".", "/") + ".class")
		if err != nil {
			t.Fatal(err)
		}
		code, err := io.ReadAll(file)
		if err != nil {
			t.Fatal(err)
		}
		const java8 = 52
		if code[7] != java8 {
			t.Errorf("%s has class version %d", class, code[7])
		}
		for _, word := range words {
			if !bytes.Contains(code, []byte(word)) {
				t.Errorf("%s lacks %q", class, word)
			}
		}
	}
}
