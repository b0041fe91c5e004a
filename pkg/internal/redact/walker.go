package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/flinkconf"
)

// walker copies an object, passing each credential in it through a masker.
type walker struct {
	mask masker
	// known, if set, adds the credentials that only their value gives away.
	known *valueSet
	// name, if set, is told the names of objects.
	name func(string)
}

// object copies a map. A place is the dotted path to a value, without list positions, since those shift between versions.
func (w walker) object(place string, object map[string]any) map[string]any {
	if object == nil {
		return nil
	}
	name, _ := object["name"].(string)
	copied := make(map[string]any, len(object))
	for key, value := range object {
		switch data, isMap := value.(map[string]any); {
		case isMap && object["kind"] == "Secret" && (key == "data" || key == "stringData"):
			copied[key] = w.secretData(place, data, key == "data")
		case key == "value" && name != "":
			copied[key] = w.field(place+"."+name, wholeKey(place, name), value)
		default:
			copied[key] = w.field(place+"."+key, wholeKey(place, key), value)
		}
	}
	return copied
}

// wholeKey joins nested settings as Flink does, so that s3: {secret: {key: …}} is s3.secret.key.
func wholeKey(place, key string) string {
	if _, setting, ok := strings.Cut(place+"."+key, ".flinkConfiguration."); ok {
		return setting
	}
	return key
}

func (w walker) field(place, key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return w.object(place, value)
	case []any:
		// Arguments that come as a list are not joined.
		return w.list(place, lo.Ternary(key == flinkconf.ProgramArgs[0], "", key), value)
	case nil, bool:
		return value
	case string:
		if w.name != nil && isNameField(key) {
			w.name(value)
		}
		switch {
		case Sensitive(key):
		case key == flinkconf.ProgramArgs[0]:
			return w.joinedArgs(place, value)
		case isYAML(key):
			// In YAML, a bare star begins an alias.
			return bareMask().ReplaceAllString(w.text(place, value), "$1'$2'")
		default:
			return w.text(place, value)
		}
	}
	if text := fmt.Sprint(value); Sensitive(key) && !harmless(text) {
		return w.mask(place, text)
	}
	return value
}

func isYAML(file string) bool {
	return strings.HasSuffix(file, ".yaml") || strings.HasSuffix(file, ".yml")
}

var bareMask = lazy(`(?m)^( *- | *(?:- )?[^\s'"][^\n:'"]*: +)(\*\*\*(?: \((?:before|after)\))?)$`)

// joinedArgs masks a job's arguments in the form that Flink's configuration has them in.
func (w walker) joinedArgs(place, text string) string {
	args, ok := flinkconf.ParseList(text)
	if !ok {
		return w.mask(place, text)
	}
	list := lo.ToAnySlice(args)
	masked := w.list(place, "", list)
	if slices.Equal(masked, list) {
		return text
	}
	return strings.Join(lo.Map(masked, func(arg any, _ int) string { return flinkconf.Text(arg) }), ";")
}

func isNameField(key string) bool {
	return key == "name" || key == "namespace" || key == "secretName" || key == "serviceAccount" || key == "deploymentName"
}

var looksLikeFlag = lazy(`^--[a-z][a-z.-]{2,}(?:=|$)`)

// list treats the item after a flag as that flag's value.
func (w walker) list(place, key string, list []any) []any {
	if list == nil {
		return nil
	}
	copied := make([]any, len(list))
	flag := ""
	for i, item := range list {
		text, _ := item.(string)
		name, value, assigns := strings.Cut(text, "=")
		switch {
		case Sensitive(flag) && !looksLikeFlag().MatchString(text):
			copied[i], text = w.field(place+"."+flag, flag, item), ""
		case assigns && isWord(name) && Sensitive(name) && !harmless(value):
			copied[i] = name + "=" + w.mask(place+"."+name, value)
		default:
			copied[i] = w.field(place, key, item)
		}
		if flag = ""; strings.HasPrefix(text, "-") && isWord(text) {
			flag = text
		}
	}
	return copied
}

func isWord(text string) bool {
	return wordEnd(text) == len(text)
}

func (w walker) text(place, text string) string {
	if strings.HasPrefix(text, "{") && json.Valid([]byte(text)) {
		return w.embeddedJSON(place, text)
	}
	within := func(inner, credential string) string { return w.mask(place+" "+inner, credential) }
	text = maskShapes(text, within)
	if w.known != nil {
		text = w.known.mask(text, within)
	}
	return text
}

// embeddedJSON masks fields such as lastReconciledSpec, and leaves them valid JSON.
func (w walker) embeddedJSON(place, text string) string {
	var object map[string]any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&object) != nil {
		return w.mask(place, text)
	}
	masked := w.object(place, object)
	if reflect.DeepEqual(masked, object) {
		return text
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(masked) != nil {
		return Mask
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// secretData masks every value. Only those that look like credentials are worth remembering:
// a bucket's name, masked everywhere, would make savepoint paths useless.
func (w walker) secretData(place string, data map[string]any, encoded bool) map[string]any {
	copied := make(map[string]any, len(data))
	for key, value := range data {
		text := fmt.Sprint(value)
		if decoded, err := base64.StdEncoding.DecodeString(text); encoded && err == nil {
			text = string(decoded)
		}
		if learning := w.name != nil; learning && !Sensitive(key) && !looksRandom(strings.TrimSpace(text)) {
			copied[key] = w.text(place, text)
		} else {
			copied[key] = w.mask(place+"."+key, text)
		}
	}
	return copied
}
