package otlp

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
)

// An Attribute is a key and its value.
type Attribute struct{ Key, Value string }

// parseAttributes reads "key=value,key=value" with %-escapes, the form of
// OpenTelemetry's variables. Its errors quote nothing of the list.
func parseAttributes(list string) ([]Attribute, error) {
	var attributes []Attribute
	for entry := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		key, value, found := strings.Cut(entry, "=")
		key, keyErr := url.PathUnescape(strings.TrimSpace(key))
		value, valueErr := url.PathUnescape(strings.TrimSpace(value))
		switch {
		case !found || keyErr == nil && key == "":
			return nil, fmt.Errorf("entry %d is not KEY=VALUE", len(attributes)+1)
		case keyErr != nil || valueErr != nil:
			return nil, fmt.Errorf("entry %d has a %% that starts no escape; write it as %%25", len(attributes)+1)
		}
		attributes = append(attributes, Attribute{key, value})
	}
	return attributes, nil
}

// keyValues keeps the last value of each key.
func keyValues(attributes []Attribute) []*commonpb.KeyValue {
	var list []*commonpb.KeyValue
	for _, a := range attributes {
		key := validText(a.Key)
		list = slices.DeleteFunc(list, func(kv *commonpb.KeyValue) bool { return kv.GetKey() == key })
		list = append(list, &commonpb.KeyValue{Key: key, Value: textValue(a.Value)})
	}
	return list
}

func textValue(text string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: validText(text)}}
}

// validText is needed for every string: protobuf refuses a whole message for one
// that is not UTF-8, and the kernel cuts thread names in the middle of a character.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
