package agent

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSettingsFromTheEnvironment(t *testing.T) {
	s, c := sandbox(t), newCollector(t)
	c.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	c.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(c.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := s.Write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate().Raw}))
	s.Env = append(s.Env,
		"OTEL_EXPORTER_OTLP_ENDPOINT="+c.URL+"/tenant/",
		"OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20t0ken",
		"OTEL_EXPORTER_OTLP_PROFILES_COMPRESSION=gzip",
		"OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE="+certificate,
		"OTEL_EXPORTER_OTLP_CLIENT_KEY="+s.Write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	distrustful := startQuick(t, s)
	distrustful.AwaitLog("certificate signed by unknown authority")
	if distrustful.Kill(); len(c.seen()) != 0 {
		t.Fatal("profiles went to a server that is not trusted")
	}

	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_CERTIFICATE="+certificate)
	a := startQuick(t, s)
	a.AwaitMetric("bpfprof_otlp_batches_sent_total", 1)
	wantAllDelivered(t, a.Stop(), c)
	r := c.seen()[0]
	if r.URL.Path != "/tenant/v1development/profiles" || r.Header.Get("Authorization") != "Bearer t0ken" ||
		r.Header.Get("Content-Encoding") != "gzip" || len(r.TLS.PeerCertificates) != 1 {
		t.Errorf("the request is for %s with %v", r.URL, r.Header)
	}
}

func TestCredentialsReachNoLogAndNoRecording(t *testing.T) {
	s := sandbox(t)
	c := startCollector(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("denied ", user, " ", password, " ", r.URL, " ", r.Header.Values("X-Key"), r.Header.Values("Authorization")), http.StatusUnauthorized)
	})
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_HEADERS=x-key=hush-header")
	url := strings.Replace(c.URL, "://", "://hush-user:hush-password@", 1) + "/hush-path?key=hush-query"
	a := startQuick(t, s, "--otl="+url, "--otlp", url, "--dir", "parts")
	a.AwaitLog("HTTP 401 Unauthorized: denied")
	places := map[string]string{"the metrics": a.MetricsPage()}
	a.Stop()
	places["the log"] = a.Log()
	parts, _ := filepath.Glob(s.Path("parts/*"))
	for _, part := range parts {
		content, _ := os.ReadFile(part)
		places[part] = string(content)
	}
	_, password, _ := c.seen()[0].BasicAuth()
	if password != "hush-password" || len(parts) == 0 {
		t.Fatalf("the password sent is %q, and there are %d recordings", password, len(parts))
	}
	for place, content := range places {
		if strings.Contains(content, "hush-") || strings.Contains(content, strings.TrimPrefix(c.seen()[0].Header.Get("Authorization"), "Basic ")) {
			t.Errorf("%s has a credential; log:\n%s", place, a.Log())
		}
	}
}

func TestNothingGoesElsewhere(t *testing.T) {
	s, elsewhere := sandbox(t), startCollector(t, http.NotFound)
	c := startCollector(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	s.Env = append(s.Env, "DEBUGINFOD_URLS="+elsewhere.URL, "HTTP_PROXY="+elsewhere.URL, "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT="+elsewhere.URL)
	a := startQuick(t, s, "--otlp", c.URL)
	a.AwaitLog("HTTP 307")
	if a.Stop(); len(elsewhere.seen()) != 0 {
		t.Errorf("another server was asked for %s", elsewhere.seen()[0].URL)
	}
}
