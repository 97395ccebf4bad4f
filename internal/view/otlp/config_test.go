package otlp

import (
	"strings"
	"testing"
	"time"
)

// environment takes NAME=VALUE, where a name that starts with _ follows OTEL_EXPORTER_OTLP.
func environment(settings ...string) Environment {
	values := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if strings.HasPrefix(name, "_") {
			name = "OTEL_EXPORTER_OTLP" + name
		}
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

func TestEndpoint(t *testing.T) {
	for _, c := range []struct{ flag, env, want string }{
		{"", "", ""},
		{"", "_TRACES_ENDPOINT=http://a", ""},
		{"", "_ENDPOINT=http://a OTEL_SDK_DISABLED=TRUE", ""},
		{"http://a:1", "", "http://a:1/v1development/profiles"},
		{"HTTPS://[::1]/base/?q=1", "", "https://[::1]/base/v1development/profiles?q=1"},
		{"http://a/v1development/profiles", "", "http://a/v1development/profiles"},
		{"http://a", "_PROFILES_ENDPOINT=http://b _PROTOCOL=grpc", "http://a/v1development/profiles"},
		{"", "_ENDPOINT=http://a/base _PROFILES_ENDPOINT=", "http://a/base/v1development/profiles"},
		{"", "_ENDPOINT=http://a _PROFILES_ENDPOINT=http://b/as/is", "http://b/as/is"},
		{"", "_ENDPOINT=http://a _PROTOCOL=grpc _PROFILES_PROTOCOL=http/protobuf", "http://a/v1development/profiles"},
	} {
		config, err := Configure(c.flag, environment(strings.Fields(c.env)...))
		got := ""
		if config != nil {
			got = config.url.String()
		}
		if err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestSettingsForProfilesWin(t *testing.T) {
	c, err := Configure("http://a", environment(
		"_HEADERS=all=1", "_PROFILES_HEADERS= a = b%20c+d== ,, e=", "_COMPRESSION=gzip", "_PROFILES_COMPRESSION=none", "_TIMEOUT=1500"))
	if err != nil {
		t.Fatal(err)
	}
	if len(c.headers) != 2 || c.headers.Get("A") != "b c+d==" || c.gzip || c.timeout != 1500*time.Millisecond {
		t.Errorf("%+v", c)
	}
}

func TestBadOptionalSettingsAreWarnedOfAndIgnored(t *testing.T) {
	for _, setting := range []string{
		"_PROTOCOL=grpc", "_PROTOCOL=pigeon", "_PROFILES_COMPRESSION=zstd", "_PROFILES_TIMEOUT=10s", "_PROFILES_TIMEOUT=-1", "OTEL_SDK_DISABLED=yes",
	} {
		c, err := Configure("", environment("_ENDPOINT=http://a", "_COMPRESSION=GZIP", "_TIMEOUT=1500", setting))
		if err != nil {
			t.Fatalf("%s: %v", setting, err)
		}
		name, _, _ := strings.Cut(setting, "=")
		if len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], name) || !c.gzip || c.timeout != 1500*time.Millisecond {
			t.Errorf("%s: %+v", setting, c)
		}
	}
}

func TestBadResourceAttributesAreLeftOutAsAWhole(t *testing.T) {
	attributes, warnings := ResourceAttributes(environment("OTEL_RESOURCE_ATTRIBUTES=a=1,b", "OTEL_SERVICE_NAME=web"))
	if len(attributes) != 1 || attributes[0] != (Attribute{"service.name", "web"}) || len(warnings) != 1 {
		t.Errorf("got %v, with the warnings %q", attributes, warnings)
	}
}

func TestMistakesQuoteNoSecret(t *testing.T) {
	for setting, want := range map[string]string{
		"_ENDPOINT=hush:4318":            "http or https URL",
		"_ENDPOINT=http://me:hush@":      "http or https URL",
		"_ENDPOINT=http://me:12/hush@a":  "%-escapes",
		"_ENDPOINT=http://hush@a:99999":  "port",
		"_HEADERS=a=1,hush":              "entry 2 is not KEY=VALUE",
		"_HEADERS=a=hush%zz":             "starts no escape",
		"_HEADERS=a=hush%0d%0ab: c":      "may not have",
		"_HEADERS=Authorization: hush==": "may not have",
		"_CERTIFICATE=/absent":           "no such file",
		"_CERTIFICATE=-----BEGIN hush":   "not its content",
		"_CLIENT_KEY=key.pem":            "needed together",
	} {
		_, err := Configure("", environment("_ENDPOINT=http://a", setting))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

// FuzzSettingsAndAnswers covers all text that comes from a user or a server. It sends nothing.
func FuzzSettingsAndAnswers(f *testing.F) {
	f.Add("https://me:pass@host:1/path?key=value", "authorization=Basic%20YTpi,b=c", []byte("\x08\x03\x12\x02no"))
	f.Fuzz(func(t *testing.T, endpoint, headers string, answer []byte) {
		config, err := Configure(endpoint, environment("_HEADERS="+headers))
		if config == nil || err != nil {
			return
		}
		if strings.Contains(config.Destination(), "@") {
			t.Errorf("the destination is shown as %s", config.Destination())
		}
		if text := newClient(config, "").quote(errorMessage(protobufType, answer)); len(text) > 310 || strings.Contains(text, "\n") {
			t.Errorf("the log would get %q", text)
		}
		if wait := parseRetryAfter(string(answer), time.Now()); wait < 0 || wait > maxRetryAfter {
			t.Errorf("Retry-After %q gives %v", answer, wait)
		}
	})
}
