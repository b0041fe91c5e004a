package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/samber/lo"
	"k8s.io/cli-runtime/pkg/resource"

	"kubectl-flink/pkg/internal/outcome"
)

// Source says what to read, in the terms of kubectl's flags.
type Source struct {
	// Filenames are files, folders, patterns, URLs, or "-" for Stdin.
	Filenames []string
	Kustomize string
	Recursive bool
	Stdin     io.Reader
	// Unsaved means that Stdin is no file of the user's, so that its name and lines would say nothing.
	Unsaved bool
	// Namespace is for resources that name none. With EnforceNamespace, naming another one is an error.
	Namespace        string
	EnforceNamespace bool
	// Lenient turns into warnings what an operator may accept although we would not; see Validate.
	Lenient    bool
	Validation Validation
}

// Validation is kubectl's --validate: what becomes of a field that is unknown or repeated. The zero value is Strict.
type Validation string

// The values.
const (
	Strict Validation = "strict"
	Warn   Validation = "warn"
	Ignore Validation = "ignore"
)

// Lax reports whether such a field is no error.
func (v Validation) Lax() bool { return v == Warn || v == Ignore }

// input is the content of one file, or the reason why there is none.
type input struct {
	name string
	data []byte
	err  error
	// generated is set where line numbers would not match any file of the user's.
	generated bool
}

const downloadTimeout = time.Minute

func (s Source) inputs(ctx context.Context) iter.Seq[input] {
	return func(yield func(input) bool) {
		if s.Kustomize != "" && !yield(kustomize(s.Kustomize)) {
			return
		}
		for _, name := range s.Filenames {
			files, err := s.expand(name)
			if err != nil && !yield(input{name: name, err: err}) {
				return
			}
			for _, file := range files {
				if !yield(s.load(ctx, file)) {
					return
				}
			}
		}
	}
}

func isURL(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// expand lists the files that one name stands for.
func (s Source) expand(name string) ([]string, error) {
	if name == "-" || isURL(name) {
		return []string{name}, nil
	}
	roots := []string{name}
	if _, err := os.Stat(name); err != nil {
		// The shell may have left a pattern alone, as it does on Windows.
		if roots, _ = filepath.Glob(name); len(roots) == 0 {
			return nil, withoutPath(err)
		}
	}
	var files []string
	for _, root := range roots {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root = filepath.Clean(root) + string(filepath.Separator) // Only so does the walk follow a link to a folder.
		}
		visitors, err := resource.ExpandPathsToFileVisitors(nil, root, s.Recursive, resource.FileExtensions, nil)
		if err != nil {
			return nil, err
		}
		for _, visitor := range visitors {
			if file, ok := visitor.(*resource.FileVisitor); ok {
				files = append(files, file.Path)
			}
		}
	}
	switch {
	case len(files) > 0:
		return files, nil
	case s.Recursive:
		return nil, errors.New("holds no .yaml, .yml or .json file")
	}
	return nil, errors.New("holds no .yaml, .yml or .json file; -R also reads the folders in it")
}

// load lets a signal end a read from a terminal or a pipe, which no context can cancel.
func (s Source) load(ctx context.Context, name string) input {
	done := make(chan input, 1)
	go func() { done <- s.read(ctx, name) }()
	select {
	case in := <-done:
		return in
	case <-ctx.Done():
		return input{name: name, err: context.Cause(ctx)}
	}
}

func (s Source) read(ctx context.Context, name string) input {
	in := input{name: name}
	switch {
	case name == "-" && s.Stdin == nil:
		in.err = errors.New("there is no standard input")
	case name == "-":
		in.name = lo.Ternary(s.Unsaved, "", "stdin")
		in.data, in.err = readLimited(s.Stdin)
	case isURL(name):
		in.data, in.err = download(ctx, name)
	default:
		in.data, in.err = readFile(name)
	}
	return in
}

// ReadText reads a program's source, however its editor has saved it.
func ReadText(name string) (string, error) {
	data, err := readFile(name)
	text := ""
	if err == nil {
		text, err = toText(data)
	}
	if err != nil {
		return "", invalid(outcome.Usage, []problem{input{name: name}.problem(err)})
	}
	return text, nil
}

func readFile(name string) ([]byte, error) {
	file, err := os.Open(name) //nolint:gosec // Reading the file that the user names is the point.
	if err != nil {
		return nil, withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	data, err := readLimited(file)
	return data, withoutPath(err)
}

func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

func download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("is not a valid URL")
	}
	response, err := (&http.Client{Timeout: downloadTimeout}).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be fetched: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("cannot be fetched: the server answered %s", response.Status)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return nil, errors.New("is a web page; use the address of the raw file")
	}
	return readLimited(response.Body)
}

func readLimited(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("is larger than %d MiB, the limit for one file", maxFileBytes>>20)
	}
	return data, err
}
