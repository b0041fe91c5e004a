// Package jarfile reads a session job's jar on this machine, from a file or a URL, and keeps its credentials out of messages.
package jarfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/workload"
)

// Source is where this machine gets a session job's jar. An empty one stands for a job on the cluster's class path.
type Source struct{ uri url.URL }

// Of refuses a jarURI that this machine cannot read.
func Of(r *workload.Resource) (Source, error) {
	uri, err := url.Parse(r.Text("job", "jarURI"))
	switch {
	case err != nil:
		return Source{}, outcome.Invalid.Errorf(outcome.InvalidSpec, "spec.job.jarURI is not a valid URI")
	case *uri == url.URL{}, uri.Scheme == "http", uri.Scheme == "https":
	case uri.Scheme != "file":
		return Source{}, outcome.Refused.Errorf(outcome.Unsupported,
			"the direct driver uploads a session job's jar from this machine, so spec.job.jarURI must start with file://, https:// or http://")
	case uri.Opaque != "" || uri.Host != "" && uri.Host != "localhost":
		return Source{}, outcome.Invalid.Errorf(outcome.InvalidSpec, "spec.job.jarURI must hold an absolute path, as in file:///home/me/job.jar")
	}
	return Source{*uri}, nil
}

// String leaves out the user, the password and the query, any of which may be a credential.
func (s Source) String() string {
	return (&url.URL{Scheme: s.uri.Scheme, Host: s.uri.Host, Path: s.uri.Path}).String()
}

// Name is the file's, for a progress bar.
func (s Source) Name() string { return path.Base("jar/" + s.uri.Path) }

// IsRemote reports whether Open downloads the jar.
func (s Source) IsRemote() bool { return s.uri.Scheme == "http" || s.uri.Scheme == "https" }

// Exists reports whether a jar that is not remote is on this machine.
func (s Source) Exists() bool {
	_, err := os.Stat(localPath(s.uri.Path))
	return err == nil
}

// Error tells a jar that cannot be read from an upload that broke off.
type Error struct{ error }

// failure drops the wrappers that would repeat the address, credentials included.
func (s Source) failure(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return &Error{fmt.Errorf("cannot read %s: %w", s, err)}
}

// Open returns the jar and its size, which is below zero if unknown. Every error, also of a later read, is an *Error.
func (s Source) Open(ctx context.Context) (io.ReadCloser, int64, error) {
	content, size, err := s.fetch(ctx)
	if err != nil {
		return nil, 0, s.failure(err)
	}
	// A server may answer with its login page, and Flink would only notice once the old job has been stopped.
	buffered := bufio.NewReader(content)
	start, err := buffered.Peek(2)
	if string(start) != "PK" && string(start) != "#!" {
		_ = content.Close()
		if err == nil || errors.Is(err, io.EOF) {
			err = errors.New("it is not a jar")
		}
		return nil, 0, s.failure(err)
	}
	return sourceReader{s, buffered, content}, size, nil
}

type sourceReader struct {
	source Source
	reader io.Reader
	io.Closer
}

func (r sourceReader) Read(buffer []byte) (int, error) {
	n, err := r.reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.source.failure(err)
	}
	return n, err
}

func (s Source) fetch(ctx context.Context) (io.ReadCloser, int64, error) {
	switch {
	case s.IsRemote():
		return download(ctx, s.uri.String())
	case s.uri.Scheme == "file":
		return openJar(localPath(s.uri.Path))
	}
	return emptyJar()
}

func download(ctx context.Context, address string) (io.ReadCloser, int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, 0, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, 0, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return response.Body, response.ContentLength, nil
}

// localPath drops the slash that a file URI has before a Windows drive.
func localPath(uriPath string) string {
	if len(uriPath) > 1 && filepath.VolumeName(uriPath[1:]) != "" {
		uriPath = uriPath[1:]
	}
	return filepath.FromSlash(uriPath)
}

// openJar also reads the archive's index, which a file that is still being written lacks.
func openJar(name string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a file")
	}
	file, err := os.Open(name) //nolint:gosec // The user's manifest names it.
	if err != nil {
		return nil, 0, err
	}
	if _, err := zip.NewReader(file, info.Size()); err != nil {
		_ = file.Close()
		return nil, 0, errors.New("it is not a jar")
	}
	return file, info.Size(), nil
}

// emptyJar gives Flink the upload that it insists on.
func emptyJar() (io.ReadCloser, int64, error) {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	entry, err := archive.Create("META-INF/MANIFEST.MF")
	if err == nil {
		_, err = io.WriteString(entry, "Manifest-Version: 1.0\n")
	}
	err = errors.Join(err, archive.Close())
	return io.NopCloser(&jar), int64(jar.Len()), err
}
