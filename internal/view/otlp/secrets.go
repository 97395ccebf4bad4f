package otlp

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// concealer hides the headers' values and the URL's user, path and query, in
// the forms in which a server might repeat them.
func (c *Config) concealer() *strings.Replacer {
	secrets := strings.Split(strings.TrimSuffix(c.url.Path, profilesPath), "/")
	for _, values := range c.headers {
		secrets = append(secrets, values...)
	}
	for _, values := range c.url.Query() {
		secrets = append(secrets, values...)
	}
	secrets = append(secrets, c.url.RawQuery)
	if user := c.url.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	var forms []string
	for _, secret := range secrets {
		for _, part := range partsOf(secret) {
			forms = append(forms, part, url.QueryEscape(part), url.PathEscape(part))
		}
	}
	// The longest goes first, or a part would keep the rest of its whole from being found.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	const shortest = 3 // less than that is no secret, and is in every sentence
	var pairs []string
	for _, form := range forms {
		if len(form) >= shortest {
			pairs = append(pairs, form, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// partsOf returns a value, the token after its scheme, and the user and password in that.
func partsOf(secret string) []string {
	scheme, token, _ := strings.Cut(secret, " ")
	parts := []string{secret, token}
	if login, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
		user, password, _ := strings.Cut(string(login), ":")
		parts = append(parts, user, password)
	}
	return parts
}
