package kube

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// List streams a collection, so that memory does not grow with it. The bytes given to each are
// only valid during the call; items of built-in kinds lack apiVersion and kind.
func (c *Client) List(ctx context.Context, t Target, each func(item []byte) error) (resourceVersion string, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	request := c.Request(http.MethodGet, t)
	if t.Cached {
		request.Param("resourceVersion", "0")
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return "", c.Explain(err, "list", t)
	}
	defer func() { _ = body.Close() }()

	patience := cmp.Or(c.patience, readPatience)
	stalled := time.AfterFunc(patience, func() { cancel(silence(patience)) })
	defer stalled.Stop()
	var callerErr error
	resourceVersion, err = decodeList(body, func(item []byte) error {
		stalled.Stop()
		defer stalled.Reset(patience)
		callerErr = each(item)
		return callerErr
	})
	if err != nil && callerErr == nil {
		err = c.Explain(cmp.Or(context.Cause(ctx), err), "list", t)
	}
	return resourceVersion, err
}

func decodeList(body io.Reader, each func([]byte) error) (string, error) {
	var list metav1.ListMeta
	decoder := jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if _, err := decoder.ReadToken(); err != nil {
		return "", err
	}
	for decoder.PeekKind() != '}' {
		field, err := decoder.ReadToken()
		if err != nil {
			return "", err
		}
		switch name := field.String(); {
		case name == "metadata":
			err = json.UnmarshalDecode(decoder, &list)
		case name == "items" && decoder.PeekKind() == '[':
			err = decodeItems(decoder, each)
		default:
			err = decoder.SkipValue()
		}
		if err != nil {
			return "", err
		}
	}
	return list.ResourceVersion, nil
}

func decodeItems(decoder *jsontext.Decoder, each func([]byte) error) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != ']' {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if err := each(item); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// Watch reports changes after a resource version until the server ends the stream, which is no error.
func (c *Client) Watch(ctx context.Context, t Target, resourceVersion string, each func(deleted bool, item []byte) error) error {
	body, err := c.Request(http.MethodGet, t).Param("watch", "true").Param("resourceVersion", resourceVersion).Stream(ctx)
	if err != nil {
		return c.Explain(err, "watch", t)
	}
	defer func() { _ = body.Close() }()
	for decoder := jsontext.NewDecoder(body); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object jsontext.Value  `json:"object"`
		}
		if err := json.UnmarshalDecode(decoder, &event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return c.Explain(err, "watch", t)
		}
		if event.Type == watch.Error {
			failure := &apierrors.StatusError{}
			return c.Explain(cmp.Or[error](json.Unmarshal(event.Object, &failure.ErrStatus), failure), "watch", t)
		}
		if err := each(event.Type == watch.Deleted, event.Object); err != nil {
			return err
		}
	}
}

// Names lists a collection's names, asking the server for metadata only.
func (c *Client) Names(ctx context.Context, t Target) ([]string, error) {
	body, err := Body(c.Request(http.MethodGet, t).SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json").Do(ctx))
	if err != nil {
		return nil, c.Explain(err, "list", t)
	}
	var list struct {
		Items []struct {
			Metadata struct {
				Name string `json:"name"`
			} `json:"metadata"`
		} `json:"items"`
	}
	err = json.Unmarshal(body, &list)
	names := make([]string, len(list.Items))
	for i, item := range list.Items {
		names[i] = item.Metadata.Name
	}
	return names, err
}
