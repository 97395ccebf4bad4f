package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/view/otlp"
)

// infoLabels loses no attribute. Those whose keys Prometheus spells alike share a label,
// with their values in the order of the keys, as OpenTelemetry specifies. One that
// would hide the agent's version gets the prefix that Prometheus itself gives in a conflict.
func infoLabels(version string, attributes []otlp.Attribute) map[string]string {
	values := map[string]string{}
	for _, attribute := range attributes {
		values[attribute.Key] = attribute.Value
	}
	labels := map[string]string{"version": version}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name := labelName(key)
		if name == "version" {
			name = "exported_version"
		}
		if earlier, shared := labels[name]; shared {
			labels[name] = earlier + ";" + values[key]
		} else {
			labels[name] = values[key]
		}
	}
	return labels
}

// labelName spells an attribute's key as Prometheus does: deployment.name as deployment_name.
func labelName(key string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, key)
	if name == "" || name[0] <= '9' || strings.HasPrefix(name, "__") {
		return "key_" + name
	}
	return name
}
