package otlp

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// A Config says where and how profiles are sent. It holds credentials, so no
// error about it quotes an endpoint or a header.
type Config struct {
	url     *url.URL
	headers http.Header
	tls     *tls.Config
	gzip    bool
	timeout time.Duration

	// Warnings name the settings that were ignored, as OpenTelemetry demands for a bad enum or number.
	Warnings []string
}

const (
	generalPrefix  = "OTEL_EXPORTER_OTLP_"
	profilesPrefix = generalPrefix + "PROFILES_"
)

// An Environment looks up a variable, as os.Getenv does.
type Environment func(name string) string

// setting returns the variable for profiles or, if that is empty, the one for all signals.
func (env Environment) setting(suffix string) (name, value string) {
	name = profilesPrefix + suffix
	if strings.TrimSpace(env(name)) == "" {
		name = generalPrefix + suffix
	}
	return name, strings.TrimSpace(env(name))
}

// Configure reads the OTEL_EXPORTER_OTLP_* variables. A base URL, unless empty,
// overrides their endpoint. Without any endpoint the Config is nil.
func Configure(baseURL string, env Environment) (*Config, error) {
	source, endpoint := "--otlp", baseURL
	if baseURL == "" {
		source, endpoint = env.setting("ENDPOINT")
		if endpoint == "" || strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") {
			return nil, nil
		}
	}
	address, err := parseEndpoint(endpoint, strings.Contains(source, "PROFILES"))
	if err != nil {
		return nil, fmt.Errorf("%s %w", source, err)
	}
	c := &Config{url: address, headers: http.Header{}, tls: &tls.Config{}, timeout: 10 * time.Second}
	for _, read := range []func(Environment) error{c.readHeaders, c.readAuthority, c.readIdentity} {
		if err := read(env); err != nil {
			return nil, err
		}
	}
	if baseURL == "" {
		c.checkDisabled(env)
		c.readOptional(env, "PROTOCOL", checkProtocol)
	}
	c.readOptional(env, "COMPRESSION", c.setCompression)
	c.readOptional(env, "TIMEOUT", c.setTimeout)
	return c, nil
}

// readOptional applies the first variable that set accepts: the one for profiles, or the one for all signals.
func (c *Config) readOptional(env Environment, suffix string, set func(value string) error) {
	for _, name := range []string{profilesPrefix + suffix, generalPrefix + suffix} {
		value := strings.TrimSpace(env(name))
		if value == "" {
			continue
		}
		err := set(value)
		if err == nil {
			return
		}
		c.Warnings = append(c.Warnings, fmt.Sprintf("ignoring %s=%q: %v", name, value, err))
	}
}

func (c *Config) checkDisabled(env Environment) {
	if value := env("OTEL_SDK_DISABLED"); value != "" && !strings.EqualFold(value, "false") {
		c.Warnings = append(c.Warnings, fmt.Sprintf("ignoring OTEL_SDK_DISABLED=%q: it is true or false", value))
	}
}

func checkProtocol(protocol string) error {
	if !strings.EqualFold(protocol, "http/protobuf") {
		return errors.New("the agent sends only http/protobuf, so the endpoint must be the Collector's HTTP address (port 4318)")
	}
	return nil
}

// Destination names the collector, without the parts of its URL that may be secret.
func (c *Config) Destination() string { return c.url.Scheme + "://" + c.url.Host }

func parseEndpoint(text string, complete bool) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("needs an http or https URL, as in http://localhost:4318")
	case u.User == nil && strings.Contains(text, "@") && strings.Contains(u.Host, ":"):
		// Such a password makes its own start look like a host and port.
		return nil, errors.New("has an @ after its host; write /, ? and # in a password, and @ elsewhere, with %-escapes")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, errors.New("needs a port from 1 to 65535")
	}
	if !complete && !strings.HasSuffix(u.Path, profilesPath) {
		u = u.JoinPath(profilesPath)
	}
	return u, nil
}

func (c *Config) readHeaders(env Environment) error {
	name, list := env.setting("HEADERS")
	headers, err := parseAttributes(list)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for i, h := range headers {
		if strings.ContainsFunc(h.Key, isNotInHeaderName) || strings.ContainsFunc(h.Value, isControl) {
			return fmt.Errorf("%s: entry %d has a character that an HTTP header may not have", name, i+1)
		}
		c.headers.Set(h.Key, h.Value)
	}
	return nil
}

func isNotInHeaderName(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}

func isControl(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }

func (c *Config) setCompression(method string) error {
	c.gzip = strings.EqualFold(method, "gzip")
	if !c.gzip && !strings.EqualFold(method, "none") {
		return errors.New("it is gzip or none")
	}
	return nil
}

func (c *Config) setTimeout(text string) error {
	ms, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return errors.New("it is a whole number of milliseconds")
	}
	c.timeout = time.Duration(ms) * time.Millisecond // 0 is no limit
	return nil
}

// ResourceAttributes reads OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME. A list with
// a mistake is left out as a whole, as OpenTelemetry specifies.
func ResourceAttributes(env Environment) (attributes []Attribute, warnings []string) {
	attributes, err := parseAttributes(env("OTEL_RESOURCE_ATTRIBUTES"))
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("ignoring OTEL_RESOURCE_ATTRIBUTES: %v", err))
	}
	if name := env("OTEL_SERVICE_NAME"); name != "" {
		attributes = append(attributes, Attribute{"service.name", name})
	}
	return attributes, warnings
}

func (c *Config) readAuthority(env Environment) error {
	name, path := env.setting("CERTIFICATE")
	if path == "" {
		return nil
	}
	pem, err := readPEM(name, path)
	if err != nil {
		return err
	}
	if c.tls.RootCAs = x509.NewCertPool(); !c.tls.RootCAs.AppendCertsFromPEM(pem) {
		return fmt.Errorf("%s: %s holds no PEM certificate", name, path)
	}
	return nil
}

func (c *Config) readIdentity(env Environment) error {
	certName, certPath := env.setting("CLIENT_CERTIFICATE")
	keyName, keyPath := env.setting("CLIENT_KEY")
	if certPath == "" && keyPath == "" {
		return nil
	} else if certPath == "" || keyPath == "" {
		return fmt.Errorf("%s and %s are needed together", certName, keyName)
	}
	// The files are read for each connection, since the agent outlives certificates.
	c.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		cert, certErr := readPEM(certName, certPath)
		key, keyErr := readPEM(keyName, keyPath)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", certName, keyName, err)
		}
		return &pair, nil
	}
	_, err := c.tls.GetClientCertificate(nil)
	return err
}

func readPEM(variable, path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, fmt.Errorf("%s needs the name of a file, not its content", variable)
	}
	const largest = 16 << 20
	pem, err := files.ReadText(path, largest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return []byte(pem), nil
}
