package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	protobufType = "application/x-protobuf"
	maxResponse  = 4 << 20 // as the specification recommends
	// maxRetryAfter keeps one wrong answer from silencing the agent for good.
	maxRetryAfter = 10 * time.Minute
)

// A client makes single requests.
type client struct {
	*Config
	http      *http.Client
	userAgent string
	secrets   *strings.Replacer
}

func newClient(c *Config, version string) *client {
	return &client{Config: c, userAgent: "bpfprof/" + version, secrets: c.concealer(), http: &http.Client{
		// This Transport heeds no proxy variables: profiles go to the host that was named, or nowhere.
		Transport:     &http.Transport{TLSClientConfig: c.tls, MaxResponseHeaderBytes: 64 << 10},
		CheckRedirect: followWithinOrigin,
		Timeout:       c.timeout,
	}}
}

func followWithinOrigin(next *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if first := via[0].URL; next.Method != http.MethodPost || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// encode returns the body of a request.
func (c *client) encode(request *collectorpb.ExportProfilesServiceRequest) ([]byte, error) {
	body, err := proto.Marshal(request)
	if err != nil || !c.gzip {
		return body, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(body)
	err = errors.Join(err, w.Close())
	return bytes.Clone(packed.Bytes()), err // without the spare room, which the queue does not count
}

// An outcome is what became of a request.
type outcome struct {
	verdict    verdict
	status     int           // 0 if there was no answer
	retryAfter time.Duration // the wait that the server asked for
	rejected   uint64        // profiles of an accepted request
	problem    string        // free of credentials; also a warning on an accepted request
}

type verdict uint8

const (
	accepted verdict = iota
	transient
	permanent
)

func (c *client) send(ctx context.Context, body []byte) outcome {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return outcome{verdict: permanent, problem: c.explain(err)}
	}
	request.Header = c.headers.Clone()
	request.Host = c.headers.Get("Host")
	request.Header.Set("User-Agent", strings.TrimSpace(c.headers.Get("User-Agent")+" "+c.userAgent))
	request.Header.Set("Content-Type", protobufType)
	request.Header.Set(developmentVersionHeader, developmentVersion)
	if c.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return outcome{verdict: transient, problem: c.explain(err)}
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxResponse+1)) // the status has said what became of the request
	return c.judge(response, answer)
}

// explain leaves out the URL, which net/http puts in its errors.
func (c *client) explain(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if failed.Timeout() {
			return "no answer in time"
		}
		err = failed.Err
	}
	if strings.Contains(err.Error(), "malformed HTTP response") {
		return "it does not answer in HTTP; if that is the gRPC port, use the HTTP one (4318)"
	}
	return c.quote(err.Error())
}

func (c *client) judge(response *http.Response, answer []byte) outcome {
	o := outcome{verdict: permanent, status: response.StatusCode}
	switch {
	case len(answer) > maxResponse:
		o.problem = "its answer is larger than 4 MB"
		return o
	case o.status/100 == 2 && len(answer) > 0 && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		o.problem = "it answers with a web page, as a login or a user interface does; give the address of an OTLP receiver"
		return o
	case o.status/100 == 2:
		var decoded collectorpb.ExportProfilesServiceResponse
		if o.verdict = accepted; proto.Unmarshal(answer, &decoded) == nil {
			partial := decoded.GetPartialSuccess()
			o.rejected, o.problem = uint64(max(partial.GetRejectedProfiles(), 0)), c.quote(partial.GetErrorMessage())
		}
		return o
	}
	switch o.status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		o.verdict, o.retryAfter = transient, parseRetryAfter(response.Header.Get("Retry-After"), time.Now())
	}
	o.problem = strings.TrimSpace(fmt.Sprintf("HTTP %d %s", o.status, http.StatusText(o.status)))
	if message := errorMessage(response.Header.Get("Content-Type"), answer); message != "" {
		o.problem += ": " + c.quote(message)
	}
	o.problem += cure(o.status)
	return o
}

func cure(status int) string {
	switch {
	case status == http.StatusNotFound:
		return "; a Collector needs a profiles pipeline and --feature-gates=service.profilesSupport"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "; set the credentials in OTEL_EXPORTER_OTLP_HEADERS"
	case status/100 == 3:
		return "; the agent sends only where it is told, so give it the new address"
	}
	return ""
}

// parseRetryAfter reads seconds or a date, and returns 0 for anything else.
func parseRetryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	date, _ := http.ParseTime(header)
	return min(max(date.Sub(now), 0), maxRetryAfter)
}

// errorMessage takes the text out of a google.rpc.Status, or of a proxy's plain answer.
func errorMessage(contentType string, answer []byte) string {
	if strings.HasPrefix(contentType, "text/plain") || strings.HasPrefix(contentType, "application/json") {
		return string(answer)
	}
	const messageField = 2
	for strings.HasPrefix(contentType, protobufType) {
		number, kind, size := protowire.ConsumeField(answer)
		if size < 0 {
			break
		}
		if number == messageField && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(answer)
			message, _ := protowire.ConsumeString(answer[tagSize:])
			return message
		}
		answer = answer[size:]
	}
	return ""
}

// quote makes a server's words fit for a log. They may repeat the credentials that it was sent.
func (c *client) quote(text string) string {
	const longest = 300
	text = strings.Join(strings.Fields(c.secrets.Replace(text)), " ")
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return validText(text)
}
